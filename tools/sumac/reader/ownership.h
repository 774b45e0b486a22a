/* Tells the blocks that a known system library made for itself from the blocks that it made for the
 * game. format/libraries.h lists the known libraries, which include the graphics drivers. SDL and
 * every other library count as the game.
 *
 * The first of these rules that applies decides a known library's block:
 *
 * - The block is the library's if the library never hands blocks to the game. The core of Mesa's
 *   OpenGL is such a library, since a game has only numbers for its objects.
 * - Without a scan, the block is the game's.
 * - It is the game's if it is one of several that were lost on the same path through the library,
 *   from any lines of the game. Blocks that a library left behind when it was unloaded do not count
 *   as lost.
 * - If another block holds it, or it was lost with another block, it goes with that block.
 * - It is the game's if it is held by a global of a module other than a known library, or if it is
 *   not lost and has no recorded root.
 * - Otherwise it is the library's. So a game that loses just one such object is not blamed. */
#pragma once

#include "reader/sites.h"

/* `block` is one of the snapshot's blocks, and not a mapping. */
bool block_is_librarys_own(const struct sites *sites, const struct snapshot_block *block);

/* True if a known library allocates at the site, and none of its live blocks is the game's. */
bool site_is_librarys_own(const struct sites *sites, uint32_t site);
