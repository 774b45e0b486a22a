/* Brings an asset from its first request to being ready. The caller has entered the cache.
 *
 * An asset is read first, and then its dependencies are requested. Once everything that it requires
 * has been read, the asset is finished, after its dependencies. A cycle is cut where the walk
 * returns to an asset that it has already entered. */
#pragma once

#include "graph.h"

/* Finds the asset or starts its load. NULL if memory is exhausted. */
struct asset *asset_request(sumac_assets *cache, const char *bundle, const char *key,
                            sumac_site site, bool speculative);

/* Accepts a load that has been read, and requests its dependencies. */
void request_accept(sumac_assets *cache, sumac_load *load, bool asynchronously);

/* Reads everything that the asset requires, and finishes it. A callback may free the asset
 * meanwhile. */
void finish_now(sumac_assets *cache, struct asset *asset);

/* Finishes every load for which nothing is left to read. */
void finish_what_is_read(sumac_assets *cache);
