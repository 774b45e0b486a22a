#pragma once

#include "reader/snapshot.h"

/* Finds end pointers without debug information. Where blocks touch, the address just past an array
 * is also the start of the next block, which the array's owner does not own. */

/* Sets `is_end[edge]` for each edge that has the place of an end pointer in a vector, a deque or a
 * FILE. Two neighbouring pointers to neighbouring blocks are not enough. */
void mark_end_pointers(const struct snapshot *snapshot, bool *is_end);

/* Looks past the header that a game's own wrapper of malloc puts before every object. */

/* If the program's globals show such a header, returns a view of the snapshot in which the nodes
 * that have one start after it. Otherwise returns NULL. Nodes and edges keep their numbers. An
 * offset in a header becomes SNAPSHOT_NONE. Adds the end pointers that it finds to `is_end`. */
struct snapshot *headers_view_past(const struct snapshot *snapshot, bool *is_end);

/* `view` may be NULL. */
void headers_free_view(struct snapshot *view);
