/* What the shape of a snapshot's graph shows without debug information: end pointers, and the
 * headers that a game's own wrapper of malloc puts before its objects.
 *
 * End pointers matter where blocks touch. The address just past an array is then also the start of
 * the next block, which the array's owner does not own. */
#pragma once

#include "reader/snapshot.h"

/* Sets `is_end[edge]` for each edge that sits where the end pointer of a vector, a deque or a FILE
 * would. Two neighbouring pointers to neighbouring blocks are not enough. */
void mark_end_pointers(const struct snapshot *snapshot, bool *is_end);

/* If the program's globals show that its blocks have a header, returns a view of the snapshot in
 * which each node with a header starts after it. Otherwise returns NULL. Nodes and edges keep their
 * numbers. An offset inside a header becomes SNAPSHOT_NONE. Also sets `is_end` for the end pointers
 * that it finds. */
struct snapshot *headers_view_past(const struct snapshot *snapshot, bool *is_end);

/* `view` may be NULL. */
void headers_free_view(struct snapshot *view);
