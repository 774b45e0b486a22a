/* Starts the engine's own threads, with asynchronous signals blocked. */
#pragma once

#include "base.h"

#include <pthread.h>

bool worker_start(pthread_t *thread, const char *name, void *(*work)(void *), void *argument);
