#include "os/process/debugger.h"

#include "os/clock.h"
#include "os/files/proc.h"
#include "os/output.h"
#include "os/signals/actions.h"
#include "os/signals/marks.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The game's own choice of tracer. Accesses are sequentially consistent. */
static _Atomic bool is_watching;
static _Atomic unsigned long chosen;
static _Atomic int chosen_in; /* a forked child does not inherit the choice */

static unsigned long games_choice(void) {
    return chosen_in == os_process_id() ? chosen : 0;
}

static bool name_tracer(unsigned long tracer) {
    KEEP_ERRNO();
    return os_syscall(SYS_prctl, PR_SET_PTRACER, tracer) == 0;
}

void ptracer_start_watching(void) {
    is_watching = true;
}

unsigned long ptracer_note(unsigned long tracer) {
    unsigned long earlier = games_choice();
    chosen = tracer;
    chosen_in = os_process_id();
    return earlier;
}

bool ptracer_lend(pid_t tracer) {
    return is_watching && tracer > 0 && name_tracer(tracer);
}

/* The loop is needed because the game may choose again meanwhile. If the tracer that the game chose
 * has ended, no tracer is named. */
void ptracer_restore(void) {
    unsigned long tracer;
    do {
        tracer = games_choice();
        if (!name_tracer(tracer)) name_tracer(0);
    } while (tracer != games_choice());
}

void debugger_await(void) {
    KEEP_ERRNO();
    /* Yama otherwise lets only an ancestor attach. */
    os_syscall(SYS_prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    os_message("waiting for a debugger: run gdb -p %d, and continue", getpid());
    while (!proc_is_traced()) os_sleep_ns(50000000);
    ptracer_restore();
}

static void raise_trap(siginfo_t *info) {
    KEEP_ERRNO();
    sigset_t trap, before;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    pthread_sigmask(SIG_UNBLOCK, &trap, &before);
    long thread = os_syscall(SYS_gettid);
    if (!info || os_syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, SIGTRAP, info) != 0)
        os_syscall(SYS_tgkill, getpid(), thread, SIGTRAP);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void debugger_trap(void) {
    signals_note_explained(SIGTRAP, 0);
    raise_trap(NULL);
}

void debugger_break(int mark, void *value) {
    siginfo_t info = {.si_signo = SIGTRAP, .si_errno = mark, .si_code = SI_QUEUE};
    info.si_pid = getpid();
    info.si_value.sival_ptr = value;
    /* A tracer is told even of a signal that is ignored. */
    struct sigaction before, ignore = {.sa_handler = SIG_IGN};
    __sigaction(SIGTRAP, &ignore, &before);
    raise_trap(&info);
    /* If it was ignored already, another thread may be at a break, and will restore it. */
    if (before.sa_handler != SIG_IGN) __sigaction(SIGTRAP, &before, NULL);
}
