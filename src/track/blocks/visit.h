/* Showing the game its blocks. They are listed with the world stopped and visited with it running,
 * so the visitor may do anything. The quarantine keeps what is freed meanwhile readable. */
#pragma once

#include <stdbool.h>
#include <sumac/track.h>

/* Calls `visit`, in order of allocation, for each block that is not internal and is still live when
 * its turn comes. It stops if `visit` returns false. */
bool blocks_visit(bool only_unflagged, sumac_visitor_fn *visit, void *context);
