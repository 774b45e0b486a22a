#include "os/process/debugger.h"

#include "os/clock.h"
#include "os/files/proc.h"
#include "os/output.h"
#include "os/process/ptracer.h"
#include "os/signals/actions.h"
#include "os/signals/marks.h"
#include "os/syscall.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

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
