/* Owns the edges between assets, and the two ways in which an asset loses them: by failing and by
 * being freed. The caller has entered the cache, and none of these functions calls a loader. */
#pragma once

#include "cache.h"
#include "index.h"

bool edge_add(sumac_assets *cache, struct asset *holder, struct asset *dependency, bool required);
void edge_remove(sumac_assets *cache, struct edge *edge);

/* Returns why the asset is kept regardless of its holders, or SUMAC_ASSET_UNUSED. */
enum sumac_asset_reason asset_own_reason(const sumac_assets *cache, const struct asset *asset);

/* Makes the next update check whether the asset is still used. */
void asset_add_candidate(sumac_assets *cache, struct asset *asset);

/* The game now uses the asset, so it and its dependencies are no longer kept as preloads. */
void asset_end_speculation(sumac_assets *cache, struct asset *asset);

/* Fails the asset and every asset that requires it. Each drops its data and its dependencies. */
void asset_fail(sumac_assets *cache, struct asset *asset, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Frees an asset even if it has holders. */
void asset_free(sumac_assets *cache, struct asset *asset);

/* Marks the asset as visited, and returns whether this is the current walk's first visit. */
static inline bool asset_visit(const sumac_assets *cache, struct asset *asset) {
    bool is_first = asset->walk != cache->walk;
    asset->walk = cache->walk;
    return is_first;
}
