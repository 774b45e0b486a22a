/* Frees the assets that nothing uses, and those that the game releases by force. The caller has
 * entered the cache.
 *
 * Unused assets are found by trial deletion. The trial is the set of candidates, with all their
 * dependencies that have no reason of their own to stay. Whatever is held from outside the trial is
 * taken out of it, and the rest is unused. That finds cycles too, and visits only the part of the
 * graph below what was released. */
#pragma once

#include "graph.h"

/* Each returns how many assets it freed. */
size_t free_unused(sumac_assets *cache);     /* the unused candidates and their dependencies */
size_t free_all_unused(sumac_assets *cache); /* every unused asset, and preloads and old scenes */
size_t free_all(sumac_assets *cache);
