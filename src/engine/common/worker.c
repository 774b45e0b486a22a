#include "worker.h"

#include <sched.h>
#include <signal.h>

/* Set once by the constructor below. It stays empty if the processors are unknown. */
static cpu_set_t processors;

__attribute__((constructor(101))) static void note_processors(void) {
    sched_getaffinity(0, sizeof processors, &processors);
}

size_t worker_processor_count(void) {
    return (size_t)CPU_COUNT(&processors);
}

static void unpin(pthread_t thread) {
    cpu_set_t inherited;
    if (worker_processor_count() && !sched_getaffinity(0, sizeof inherited, &inherited) &&
        !CPU_EQUAL(&inherited, &processors))
        pthread_setaffinity_np(thread, sizeof processors, &processors);
}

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
    if (started) unpin(*thread);
    return started;
}
