/* The first half of a collection, which finds the live objects. The caller has stopped the world.
 *
 * Worker threads mark in parallel with the collector's own. When some markers are idle, a busy one
 * moves part of its stack to a shared buffer. One lock guards that buffer and the counts of
 * markers. Marking does not wait for a worker that the system is slow to wake. */
#pragma once

#include "table.h"

/* Puts every object that a root leads to in SET_MARKED, and clears those objects' references to
 * objects that are pending kill. It cannot fail. */
void mark_from_roots(const struct sumac_gc_config *config);

enum { MOST_MARKERS = 64 };

/* Ends the worker threads. The next collection starts them again. */
void mark_workers_stop(void);
