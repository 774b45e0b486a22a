#include "worker.h"

#include <signal.h>

bool worker_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    /* These threads run the game's callbacks, so its crash handler must still work on them. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sumac_begin_internal();
    bool started = pthread_create(thread, NULL, work, argument) == 0;
    sumac_end_internal();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) pthread_setname_np(*thread, name);
    return started;
}
