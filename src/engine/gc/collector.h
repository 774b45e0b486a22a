/* Decides when collections happen, and owns the configuration and shutting down. Only the
 * collector's thread touches its state, except for requests and statistics. */
#pragma once

#include <stdbool.h>
#include <sumac/gc.h>

/* Registers the collector's frame stage, the first time. Any thread may call it. */
void collector_start(void);

/* The configuration's keep_flags. Only the collector's thread may call this. */
uint16_t collector_keep_flags(void);

/* Stops the world for a walk over all objects, or reports why it cannot. */
bool collector_stop_world(const char *call);
