/* Starts the engine's own threads, with asynchronous signals blocked. The threads may run on every
 * processor that the process had when the engine was loaded, even if the game has since pinned the
 * thread that starts them. */
#pragma once

#include "base.h"

#include <pthread.h>

/* How many processors the process had when the engine was loaded, or 0 if that is unknown. */
size_t worker_processor_count(void);

bool worker_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument);
