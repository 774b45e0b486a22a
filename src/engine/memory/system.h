/* The memory system's configuration, and its hooks into libsumac and fork. */
#pragma once

#include <sumac/router.h>

/* Every field is set. No lock guards it: it changes only while one thread is using the engine. */
extern __attribute__((visibility("hidden"))) struct sumac_memory_config system_config;

/* Installs the hooks, once. Call it before holding scratch memory or taking a lock. */
void system_start(void);
