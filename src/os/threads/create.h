/* Creating a thread of Sumac's own. */
#pragma once

#include "base/base.h"

#include <pthread.h>
#include <signal.h>

typedef int thread_creator(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*run)(void *), void *argument);

/* The thread blocks every signal, and has this much stack besides its TLS, or the default for 0.
 * It has the usual scheduling of os/thread.h, whatever the caller's is. `caller_mask` is set before
 * it runs. Returns 0 or an errno value. */
int os_create_quiet_thread(thread_creator *create, pthread_t *thread, void *(*run)(void *),
                           size_t stack_size, sigset_t *caller_mask);

/* What a thread is to run, for a start routine of Sumac's that comes first. */
struct thread_start {
    void *(*run)(void *);
    void *argument;
};
