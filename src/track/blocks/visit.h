/* Shows the game its blocks. The blocks are listed with the world stopped, and visited with the
 * world running, so the visitor may do anything. A block that is freed during the visit stays
 * readable, because the quarantine is pinned. */
#pragma once

#include <stdbool.h>
#include <sumac/track.h>

/* Calls `visit`, in order of allocation, for each block that is not internal and is still live when
 * its turn comes. It stops if `visit` returns false. */
bool blocks_visit(bool only_unflagged, sumac_visitor_fn *visit, void *context);
