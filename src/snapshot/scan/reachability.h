/* Whether each block is lost or held: a conservative, breadth-first search from the roots.
 *
 * Each kind of root is followed to its end before the next, globals first. A block in a global
 * cache is thus said to be held by the cache, and not by a stale copy of its address on a stack. */
#pragma once

#include "snapshot/scan/pointers.h"

/* Fills `verdicts` and `roots`. Returns NULL, or why the result is approximate. */
const char *find_reachability(const struct inspection *inspection, struct array *verdicts,
                              struct array *roots);
