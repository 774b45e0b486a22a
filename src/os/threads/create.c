#include "os/threads/create.h"

#include "os/lock.h"
#include "os/thread.h"

/* This lies on the creator's stack, so the creator waits for `is_done`. */
struct rescheduling {
    void *(*run)(void *);
    _Atomic uint32_t is_done; /* the new thread's release pairs with the creator's acquire */
};

static void *reschedule_and_run(void *argument) {
    struct rescheduling *rescheduling = argument;
    void *(*run)(void *) = rescheduling->run;
    os_take_usual_scheduling();
    atomic_store_explicit(&rescheduling->is_done, true, memory_order_release);
    os_wake_all(&rescheduling->is_done);
    return run(NULL);
}

/* The creator waits because the new thread starts on the creator's processors. If the creator were
 * a pinned real-time thread and went on running, the new thread would never get the time to move
 * itself. */
static int create_rescheduled(thread_creator *create, pthread_t *thread,
                              const pthread_attr_t *attributes, void *(*run)(void *)) {
    struct rescheduling rescheduling = {.run = run};
    int error = create(thread, attributes, reschedule_and_run, &rescheduling);
    while (!error && !atomic_load_explicit(&rescheduling.is_done, memory_order_acquire))
        os_wait(&rescheduling.is_done, false);
    return error;
}

int os_create_quiet_thread(thread_creator *create, pthread_t *thread, void *(*run)(void *),
                           size_t stack_size, sigset_t *caller_mask) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_size) pthread_attr_setstacksize(&attributes, stack_size + os_tls_size);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, caller_mask);
    int error = os_has_usual_scheduling() ? create(thread, &attributes, run, NULL)
                                          : create_rescheduled(create, thread, &attributes, run);
    pthread_sigmask(SIG_SETMASK, caller_mask, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}
