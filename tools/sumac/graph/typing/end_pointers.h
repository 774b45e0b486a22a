/* Finds end pointers without debug information. Where blocks touch, the address just past an array
 * is also the start of the next block, which the array's owner does not own. */
#pragma once

#include "reader/snapshot.h"

/* Sets `is_end[edge]` for each edge that has the place of an end pointer in a vector, a deque or a
 * FILE. Two neighbouring pointers to neighbouring blocks are not enough. */
void mark_end_pointers(const struct snapshot *snapshot, bool *is_end);
