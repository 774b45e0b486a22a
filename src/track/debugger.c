#include "track/debugger.h"

#include "os/text.h"
#include "track/export/proc.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool debugger_is_attached(void) {
    static const char field[] = "TracerPid:\t";
    char status[384]; /* the field is among the first few */
    KEEP_ERRNO();
    proc_read_line("/proc/thread-self/status", status, sizeof status);
    const char *tracer = strstr(status, field);
    return tracer && tracer[sizeof field - 1] != '0';
}

void debugger_await(void) {
    KEEP_ERRNO();
    /* Yama otherwise lets only an ancestor attach. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    os_message("waiting for a debugger: run gdb -p %d, and continue", getpid());
    while (!debugger_is_attached()) syscall(SYS_ppoll, NULL, 0, (long[]){0, 50000000}, NULL, 0);
    prctl(PR_SET_PTRACER, 0, 0, 0, 0);
}

void debugger_trap(void) {
    KEEP_ERRNO();
    sigset_t trap, before;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    pthread_sigmask(SIG_UNBLOCK, &trap, &before);
    syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGTRAP);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void debugger_break(void) {
    /* A tracer is told even of a signal that is ignored. */
    struct sigaction before, ignore = {.sa_handler = SIG_IGN};
    sigaction(SIGTRAP, &ignore, &before);
    debugger_trap();
    /* If it was ignored already, another thread may be at a break, and will restore it. */
    if (before.sa_handler != SIG_IGN) sigaction(SIGTRAP, &before, NULL);
}
