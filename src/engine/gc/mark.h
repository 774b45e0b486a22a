/* The first half of a collection, which finds the live objects. The caller has stopped the
 * world. */
#pragma once

#include "table.h"

/* Leaves in SET_MARKED the objects that a root leads to, and clears their references to objects
 * that are pending kill. It cannot fail. */
void mark_from_roots(const struct sumac_gc_config *config);

enum { MOST_MARKERS = 64 };

void mark_workers_stop(void);
