/* Creating a thread of Sumac's own. */
#pragma once

#include "base/base.h"

#include <pthread.h>
#include <signal.h>

typedef int thread_creator(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*run)(void *), void *argument);

/* Creates a thread that blocks every signal. It has `stack_size` bytes of stack besides its TLS, or
 * the default size for 0. It has the usual scheduling of os/thread.h, whatever the caller's is.
 * *caller_mask receives the caller's signal mask before the thread runs. Returns 0 or an errno
 * value. */
int os_create_quiet_thread(thread_creator *create, pthread_t *thread, void *(*run)(void *),
                           size_t stack_size, sigset_t *caller_mask);

/* The game's start routine and its argument, for a start routine of Sumac's that runs first. */
struct thread_start {
    void *(*run)(void *);
    void *argument;
};
