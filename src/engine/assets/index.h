/* Finds assets by handle, in an array of slots, and by key, in a hash table with linear probing.
 * Only the cache's thread changes the two tables. */
#pragma once

#include "cache.h"

/* Gives the asset its handle. False if memory is exhausted. */
bool index_add(sumac_assets *cache, struct asset *asset);

/* After index_forget_key, only the asset's handle finds it. After index_remove, nothing does. */
void index_forget_key(sumac_assets *cache, struct asset *asset);
void index_remove(sumac_assets *cache, struct asset *asset);
struct asset *index_find(const sumac_assets *cache, const struct bundle *bundle, const char *key);

/* In a large cache, finding a key misses the processor's cache. Prefetching lets several of those
 * misses overlap. */
void index_prefetch(const sumac_assets *cache, const char *bundle, const char *key);

static inline struct asset *asset_of(const sumac_assets *cache, sumac_asset handle) {
    if (!cache || handle.slot >= cache->slot_count) return NULL;
    struct asset *asset = cache->slots[handle.slot].asset;
    return asset && asset->handle.serial == handle.serial ? asset : NULL;
}
