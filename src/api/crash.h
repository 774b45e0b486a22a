/* Explains a crash, or an allocation that fails, and saves a snapshot of it. The work is done in a
 * copy of the process, which needs no lock, so the crash may even be inside Sumac. The copy is
 * killed after crash_timeout. One thread reports at a time, and while a crash is being explained no
 * other thread ends the process. The game then ends with the status and the core dump that it would
 * have had.
 *
 * Crash signals are not watched unless tracking has started or snapshot_at_crash is set. */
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

/* Call crash_before_exit before the game exits, and crash_before_sending before it sends a signal.
 * A `process` of 0 is the game's own process or group. If the game is ending from inside its
 * handler for a crash signal, these functions explain the crash. They may be called in any state,
 * and leave errno alone. */
void crash_before_exit(void);
void crash_before_sending(pid_t process, int signal);

/* Call it when the game is ending abnormally. A game that reads freed memory may fail only because
 * Sumac fills that memory, so this says once that the memory is filled. It says nothing with fill=0
 * or guard_pages. */
void crash_mention_fills(void);

void crash_after_fork(void);
