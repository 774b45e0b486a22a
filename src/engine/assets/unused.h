/* Frees the assets that nothing uses, and those that the game releases by force. The caller has
 * entered the cache. Unused assets are found by trial deletion, which also finds cycles, and which
 * visits only the part of the graph below what was released. */
#pragma once

#include "graph.h"

/* Each returns how many assets it freed. */
size_t free_unused(sumac_assets *cache);     /* among the candidates and their dependencies */
size_t free_all_unused(sumac_assets *cache); /* preloads and old scenes too */
size_t free_all(sumac_assets *cache);
