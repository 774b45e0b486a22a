/* Explaining a crash, or an allocation that fails, and saving a snapshot of it. The work is done in
 * a copy of the process, which needs no lock and is killed if it takes too long. One thread does it
 * at a time, and while a crash is being explained no other thread ends the process. */
#pragma once

#include "os/threads/create.h"

#include <sys/types.h>

/* Call once, after start-up and outside malloc. */
void crash_start(void);

/* Call it when the options have changed. */
void crash_follow_options(void);

/* Like api_create_thread, and gives the thread a signal stack if crashes are being watched. */
int crash_create_thread(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*run)(void *), void *argument);

/* Call when an allocation is about to fail. */
void crash_note_exhaustion(size_t size, const void *caller);

/* Call these before the game exits, and before it sends a signal to a process, where 0 is its own
 * process or group. If the game is thereby ending from its handler for a crash signal, they explain
 * the crash. They may be called in any state, and leave errno alone. */
void crash_before_exit(void);
void crash_before_sending(pid_t process, int signal);

/* For a game that is ending abnormally. If freed memory is filled, it says so, once. */
void crash_mention_fills(void);

void crash_after_fork(void);
