/* A collection's second half: destroying the dead, a little at a time, on the collector's thread.
 *
 * The dead of a later collection join those that are under way. That is safe because nothing is
 * freed until every object that might read it has finished. */
#pragma once

#include "table.h"

/* Condemns the live objects that are not in SET_MARKED, empties that set, and returns how many. The
 * caller has shut out other threads. */
size_t sweep_condemn_unmarked(void);

/* Returns whether there is nothing left to do. */
bool sweep_run(uint64_t budget_ns, bool free_in_background);

bool sweep_is_done(void);

/* Whether all that is left is waiting for objects to be ready. */
bool sweep_is_stalled(void);
