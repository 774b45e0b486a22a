#include "index.h"

enum { FIRST_SLOTS = 64, MOST_SLOTS = 1 << 30 };

/* FNV-1a, folded because a bucket is chosen by the low bits. */
static uint64_t hash_of(const struct bundle *bundle, const char *key) {
    uint64_t hash = 0xcbf29ce484222325u ^ (uintptr_t)bundle;
    for (; *key; key++) hash = (hash ^ (unsigned char)*key) * 0x100000001b3u;
    return hash ^ hash >> 32;
}

static struct asset **bucket_of(const sumac_assets *cache, uint64_t hash) {
    return &cache->buckets[hash & (cache->slot_count - 1)];
}

static void add_key(sumac_assets *cache, struct asset *asset) {
    struct asset **bucket = bucket_of(cache, asset->hash);
    asset->next_in_bucket = *bucket;
    *bucket = asset;
}

static void free_slot(sumac_assets *cache, uint32_t slot) {
    cache->slots[slot] = (struct slot){.next_free = cache->first_free};
    cache->first_free = slot + 1;
}

static bool grow(sumac_assets *cache) {
    uint32_t old_count = cache->slot_count, count = old_count ? 2 * old_count : FIRST_SLOTS;
    if (count > MOST_SLOTS) return false;
    struct slot *slots = bookkeeping_resize(cache->slots, count, sizeof *slots);
    if (!slots) return false;
    cache->slots = slots;
    struct asset **buckets = bookkeeping_alloc(count, sizeof *buckets);
    if (!buckets) return false;

    struct asset **old = cache->buckets;
    cache->buckets = buckets;
    cache->slot_count = count;
    for (uint32_t i = 0; i < old_count; i++) {
        for (struct asset *asset = old[i], *next; asset; asset = next) {
            next = asset->next_in_bucket;
            add_key(cache, asset);
        }
    }
    sumac_free(old);
    while (count > old_count) free_slot(cache, --count);
    return true;
}

bool index_add(sumac_assets *cache, struct asset *asset) {
    /* Shared by all caches, so that a handle reads as gone in the wrong one. Pairs with nothing. */
    static _Atomic uint64_t serials;
    if (!cache->first_free && !grow(cache)) return false;
    uint32_t slot = cache->first_free - 1;
    cache->first_free = cache->slots[slot].next_free;
    cache->slots[slot].asset = asset;
    cache->asset_count++;
    asset->handle.slot = slot;
    asset->handle.serial = atomic_fetch_add_explicit(&serials, 1, memory_order_relaxed) + 1;
    asset->hash = hash_of(asset->bundle, asset->key);
    add_key(cache, asset);
    return true;
}

void index_forget_key(sumac_assets *cache, struct asset *asset) {
    struct asset **link = bucket_of(cache, asset->hash);
    while (*link != asset) link = &(*link)->next_in_bucket;
    *link = asset->next_in_bucket;
}

void index_remove(sumac_assets *cache, struct asset *asset) {
    if (asset->state != ASSET_FAILED) index_forget_key(cache, asset);
    free_slot(cache, asset->handle.slot);
    cache->asset_count--;
}

struct asset *index_find(const sumac_assets *cache, const struct bundle *bundle, const char *key) {
    if (!cache->slot_count) return NULL;
    uint64_t hash = hash_of(bundle, key);
    for (struct asset *asset = *bucket_of(cache, hash); asset; asset = asset->next_in_bucket)
        if (asset->hash == hash && asset->bundle == bundle && !strcmp(asset->key, key))
            return asset;
    return NULL;
}
