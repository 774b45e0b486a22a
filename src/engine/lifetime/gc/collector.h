/* When collections happen: the configuration, the frame's work and shutting down. */
#pragma once

#include <stdbool.h>
#include <sumac/gc.h>

/* Joins the frame call, the first time. Any thread may call it. */
void collector_start(void);

/* For the collector's thread. */
uint16_t collector_keep_flags(void);

/* Shuts out other threads for a walk over all objects, or reports why it cannot. */
bool collector_exclude(const char *call);
