/* Looks past the header that a game's own wrapper of malloc puts before every object. */
#pragma once

#include "reader/snapshot.h"

/* If the program's globals show such a header, returns a view of the snapshot in which the nodes
 * that have one start after it. Otherwise returns NULL. Nodes and edges keep their numbers. An
 * offset in a header becomes SNAPSHOT_NONE. Adds the end pointers that it finds to `is_end`. */
struct snapshot *headers_view_past(const struct snapshot *snapshot, bool *is_end);

/* `view` may be NULL. */
void headers_free_view(struct snapshot *view);
