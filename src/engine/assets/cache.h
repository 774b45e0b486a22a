/* The asset cache's state, its loaders and its bundles, and the entry and exit of each public call.
 * Only the owner's thread touches a cache, except for its `readers`, which has a lock.
 *
 * The game's callbacks may call back into the cache, so they are never run during a walk over the
 * graph. Instead, a change to the graph puts loads on `to_unload`, and cache_leave unloads them. */
#pragma once

#include "asset.h"
#include "readers.h"

struct loader {
    struct loader *next;
    struct sumac_loader steps;
    size_t suffix_length;
    char suffix[];
};

struct completion {
    struct link link;
    sumac_asset asset;
    sumac_loaded_fn *done;
    void *context;
};

struct slot {
    struct asset *asset;
    uint32_t next_free; /* a slot's index plus one, or 0 for none */
};

/* An entry of the hash table of keys. It holds the hash, so that a search touches no asset except
 * the one that it finds. */
struct key_entry {
    uint32_t hash;
    uint32_t slot; /* the slot's index + 1, or 0 if the entry is empty */
};

struct sumac_assets {
    pthread_t owner;
    struct link in_thread; /* the owner's caches */
    unsigned calls;        /* how many public calls are under way */
    bool busy;             /* the graph is being changed, so the cache cannot be called back */
    bool unloading, closing;
    bool wants_release_unused; /* sumac_assets_release_unused was called while busy */

    struct loader *loaders;
    struct link bundles;
    struct readers readers;

    struct slot *slots;
    uint32_t slot_count, first_free; /* a slot's index plus one, or 0 for none */
    struct key_entry *keys;          /* the hash table, with 2 * slot_count entries */
    size_t asset_count;

    struct link loading;      /* the assets in ASSET_UNREAD or ASSET_READ */
    bool loading_changed;     /* `loading` has changed since an update last looked at it */
    struct link *just_failed; /* if not NULL, failed assets wait here and keep their keys */
    struct link candidates;   /* the assets that may have become unused */
    struct link to_unload;    /* the loads whose data has yet to be unloaded */
    struct link completions;  /* the completions that have not been called yet */

    /* The number of the current walk over the graph. */
    uint64_t walk;

    sumac_asset scene;
    bool scene_auto_releases;
};

static inline bool cache_is_mine(const sumac_assets *cache) {
    return pthread_equal(cache->owner, pthread_self());
}

/* Every call that changes the cache runs between these two. cache_enter sets `busy`, or reports
 * misuse and returns false. cache_leave runs the pending unloads and clears `busy`. */
bool cache_enter(sumac_assets *cache, const char *call);
void cache_leave(sumac_assets *cache);

/* Runs the pending unloads. The cache must be busy. `busy` is cleared while the unload callbacks
 * run, so that they may call the cache. */
void cache_unload(sumac_assets *cache);

const struct loader *cache_loader_for(const sumac_assets *cache, const char *key);

/* A named group of keys. */
struct bundle {
    struct link link;   /* in the cache */
    struct link assets; /* of asset.in_bundle */
    char *location;     /* NULL once the bundle is removed. It is then freed with its last asset */
    char name[];
};

struct bundle *bundle_find(const sumac_assets *cache, const char *name);

/* Finds the bundle, or creates it with no location, as if it had been removed. Returns NULL if
 * memory is exhausted. */
struct bundle *bundle_get(sumac_assets *cache, const char *name);
void bundle_free_if_unused(struct bundle *bundle);
