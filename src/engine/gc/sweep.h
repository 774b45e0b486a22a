/* The second half of a collection, which destroys the dead a little at a time. It runs on the
 * collector's thread, but may leave the last step, freeing, to a background thread. One lock guards
 * the queue and the backlog of that thread.
 *
 * The dead of a later collection join those that are already being destroyed. That is safe because
 * nothing is freed until every object that might read it has finished. */
#pragma once

#include "table.h"

/* Queues for destruction the live objects that are not in SET_MARKED, empties that set, and returns
 * how many there were. The caller has stopped the world. */
size_t sweep_queue_unmarked(void);

/* Destroys dead objects for about `budget_ns`. Returns whether there is nothing left to do. */
bool sweep_run(uint64_t budget_ns, bool free_in_background);

bool sweep_is_done(void);

/* Returns how many objects the background thread has yet to free. Any thread may ask. */
size_t background_free_backlog(void);

/* Waits until the backlog is empty, and ends the thread. */
void background_free_stop(void);
