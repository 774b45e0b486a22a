#include "index.h"

#include "cache.h"

enum { FIRST_SLOTS = 64, MOST_SLOTS = 1 << 30, ENTRIES_PER_SLOT = 2 };

static uint64_t add_text(uint64_t hash, const char *text) {
    do hash = (hash ^ (unsigned char)*text) * 0x100000001b3u;
    while (*text++);
    return hash;
}

/* FNV-1a, with a final mix because home_of uses the high bits, which FNV-1a mixes poorly. */
static uint32_t hash_of(const char *bundle, const char *key) {
    uint64_t hash = add_text(add_text(0xcbf29ce484222325u, bundle), key);
    return (uint32_t)((hash ^ hash >> 32) * 0x9e3779b97f4a7c15u >> 32);
}

/* The position at which a search for the hash starts. It comes from the hash's high bits, so that
 * growing the table reads the old entries and writes the new ones in order. */
static uint32_t home_of(const sumac_assets *cache, uint32_t hash) {
    return (uint32_t)((uint64_t)hash * cache->slot_count * ENTRIES_PER_SLOT >> 32);
}

static uint32_t wrap(const sumac_assets *cache, uint32_t position) {
    return position & (cache->slot_count * ENTRIES_PER_SLOT - 1);
}

static void add_key(sumac_assets *cache, struct key_entry entry) {
    uint32_t at = home_of(cache, entry.hash);
    while (cache->keys[at].slot) at = wrap(cache, at + 1);
    cache->keys[at] = entry;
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
    struct key_entry *keys = bookkeeping_alloc(count, ENTRIES_PER_SLOT * sizeof *keys);
    if (!keys) return false;

    struct key_entry *old = cache->keys;
    cache->keys = keys;
    cache->slot_count = count;
    for (uint32_t i = 0; i < old_count * ENTRIES_PER_SLOT; i++)
        if (old[i].slot) add_key(cache, old[i]);
    sumac_free(old);
    while (count > old_count) free_slot(cache, --count);
    return true;
}

bool index_add(sumac_assets *cache, struct asset *asset) {
    /* All caches share this counter, so that a handle reads as gone in the wrong cache. It pairs
     * with nothing. */
    static _Atomic uint64_t serials;
    if (!cache->first_free && !grow(cache)) return false;
    uint32_t slot = cache->first_free - 1;
    cache->first_free = cache->slots[slot].next_free;
    cache->slots[slot].asset = asset;
    cache->asset_count++;
    asset->handle.slot = slot;
    asset->handle.serial = atomic_fetch_add_explicit(&serials, 1, memory_order_relaxed) + 1;
    asset->hash = hash_of(asset->bundle->name, asset->key);
    add_key(cache, (struct key_entry){asset->hash, slot + 1});
    return true;
}

/* Removing an entry leaves a gap. Later entries move back into the gap, except those that would
 * then be before their home positions. */
void index_forget_key(sumac_assets *cache, struct asset *asset) {
    struct key_entry *keys = cache->keys;
    uint32_t gap = home_of(cache, asset->hash);
    while (keys[gap].slot != asset->handle.slot + 1) gap = wrap(cache, gap + 1);
    for (uint32_t at = wrap(cache, gap + 1); keys[at].slot; at = wrap(cache, at + 1)) {
        if (wrap(cache, at - home_of(cache, keys[at].hash)) < wrap(cache, at - gap)) continue;
        keys[gap] = keys[at];
        gap = at;
    }
    keys[gap].slot = 0;
}

void index_remove(sumac_assets *cache, struct asset *asset) {
    if (asset->state != ASSET_FAILED) index_forget_key(cache, asset);
    free_slot(cache, asset->handle.slot);
    cache->asset_count--;
}

struct asset *index_find(const sumac_assets *cache, const struct bundle *bundle, const char *key) {
    if (!cache->slot_count) return NULL;
    uint32_t hash = hash_of(bundle->name, key);
    for (uint32_t at = home_of(cache, hash); cache->keys[at].slot; at = wrap(cache, at + 1)) {
        if (cache->keys[at].hash != hash) continue;
        struct asset *asset = cache->slots[cache->keys[at].slot - 1].asset;
        if (asset->bundle == bundle && !strcmp(asset->key, key)) return asset;
    }
    return NULL;
}

void index_prefetch(const sumac_assets *cache, const char *bundle, const char *key) {
    __builtin_prefetch(&cache->keys[home_of(cache, hash_of(bundle, key))], 1);
}
