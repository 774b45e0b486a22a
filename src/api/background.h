/* When the background thread runs: from the first thread that the game creates until the last of
 * them has ended. So a process has one thread whenever it would on glibc, with one exception. The
 * background thread stays a few seconds longer if it has much to purge, or if the game's threads
 * keep coming and going. */
#pragma once

#include "os/threads/background_thread.h"

/* pthread_create or thrd_create, by way of `create`, for a process in MODE_ACTIVE. `create` also
 * makes the background thread. The call may start the control thread too. */
int api_create_thread(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                      void *(*run)(void *), void *argument);

/* Around a call that works only in a process with one thread. The first ends a background thread
 * that has outlived the game's, and the control thread. The second starts the control thread again.
 */
void api_make_single_threaded(void);
void api_allow_threads(void);

void api_background_after_fork(void);
