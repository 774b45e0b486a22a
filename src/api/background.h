/* Decides when the background thread runs: from the first thread that the game creates, until the
 * last of those threads has ended. So a process has one thread whenever it would on glibc, with one
 * exception. The background thread stays a few seconds longer if it has much to purge, or if the
 * game's threads keep coming and going. A mutex in background.c guards the count of threads. */
#pragma once

#include "os/threads/background_thread.h"

/* Creates a thread for the game, in a process in MODE_ACTIVE. `create` stands for libc's
 * pthread_create or thrd_create, and also makes the background thread. The call may start the
 * control thread too. */
int api_create_thread(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                      void *(*run)(void *), void *argument);

/* Put these around a call, such as unshare, that works only in a process with one thread.
 * api_make_single_threaded ends the control thread, and the background thread if that has outlived
 * the game's threads. api_allow_threads starts the control thread again. */
void api_make_single_threaded(void);
void api_allow_threads(void);

void api_background_after_fork(void);
