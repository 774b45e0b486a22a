/* Explaining a crash, or an allocation that fails, and saving a snapshot of it. The work is done in
 * a copy of the process, which needs no lock and is killed if it takes too long. One thread does it
 * at a time. */
#pragma once

#include "os/threads/create.h"

/* Call once, after start-up and outside malloc. */
void crash_start(void);

/* Like api_create_thread, and gives the thread a signal stack if crashes are being watched. */
int crash_create_thread(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*run)(void *), void *argument);

/* Call when an allocation is about to fail. */
void crash_note_exhaustion(size_t size, const void *caller);

void crash_after_fork(void);
