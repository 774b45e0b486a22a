/* Starts the engine's own threads, with asynchronous signals blocked. They run on the processors
 * that the engine was loaded with, even if the game has since pinned the thread that starts them.
 */
#pragma once

#include "base.h"

#include <pthread.h>

/* How many those processors are; 0 if that is unknown. */
size_t worker_processor_count(void);

bool worker_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument);
