#include "os/threads/create.h"

#include "os/thread.h"

int os_create_quiet_thread(thread_creator *create, pthread_t *thread, void *(*run)(void *),
                           size_t stack_size, sigset_t *caller_mask) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_size) pthread_attr_setstacksize(&attributes, stack_size + os_tls_size());
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, caller_mask);
    int error = create(thread, &attributes, run, NULL);
    pthread_sigmask(SIG_SETMASK, caller_mask, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}
