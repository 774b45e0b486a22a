/* The threads that mark in parallel with the collector's own. When some are idle, a busy one moves
 * part of its stack to a shared buffer. One lock guards that buffer and the counts. Marking does
 * not wait for a worker that the system is slow to wake. */
#pragma once

#include "marker.h"

enum { MOST_MARKERS = 64 };

/* Marks all that the main marker's stack leads to, with up to `workers` other threads, and adds
 * their marks to SET_MARKED. It uses fewer if memory or threads run short. */
void mark_workers_run(struct marker *main_marker, unsigned workers);

void mark_workers_stop(void);
