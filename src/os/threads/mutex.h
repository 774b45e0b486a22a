/* A libc mutex, for sections in which libc allocates or joins a thread. An os_lock would not do:
 * the heap assumes that a caller which holds an os_lock is a signal handler that has interrupted
 * Sumac. The holder cannot be cancelled. */
#pragma once

#include "base/base.h"

#include <pthread.h>

struct os_mutex {
    pthread_mutex_t mutex;
    int cancel_state; /* the holder's, from before it took the mutex */
};

#define OS_MUTEX_FREE                                                                              \
    { .mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP }

/* Fails in a signal handler whose thread holds this mutex or an os_lock. */
bool os_mutex_lock(struct os_mutex *mutex);
bool os_mutex_try_lock(struct os_mutex *mutex);
void os_mutex_unlock(struct os_mutex *mutex);

/* pthread_once, which does not allocate. */
void os_run_once(pthread_once_t *once, void (*function)(void));
