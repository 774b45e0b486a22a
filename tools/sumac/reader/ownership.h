/* Tells the blocks that a known system library made for itself from those that it made for the
 * game. format/libraries.h lists the known libraries, which include the graphics drivers.
 *
 * Such a library's block is the game's if the chain that holds it passes through anyone else's
 * block or global, or if it was lost repeatedly. Otherwise it is the library's own. What a library
 * leaves behind as it is unloaded does not count as lost repeatedly. */
#pragma once

#include "reader/sites.h"

/* `block` is one of the snapshot's blocks, and not a mapping. */
bool block_is_librarys_own(const struct sites *sites, const struct snapshot_block *block);

/* True if a known library allocates at the site, and none of its live blocks is the game's. */
bool site_is_librarys_own(const struct sites *sites, uint32_t site);
