/* The asset cache's state and loaders, and the entry and exit of each public call. Only the owner's
 * thread touches it, except for `readers`.
 *
 * The game's callbacks may call back into the cache, so none that can is run during a walk over the
 * graph. A change to the graph puts loads on `to_unload`, and cache_leave unloads them. */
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

/* With the hash here, a search touches no asset but the one that it finds. */
struct key_entry {
    uint32_t hash;
    uint32_t slot; /* its index plus one, or 0 if the entry is empty */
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
    struct key_entry *keys;          /* twice as many as slots */
    size_t asset_count;

    struct link loading;      /* assets that are unread or read */
    bool loading_changed;     /* since the last update tried to finish them */
    struct link *just_failed; /* if set, failed assets wait here and keep their keys */
    struct link candidates;   /* assets */
    struct link to_unload;    /* loads */
    struct link completions;  /* those that have not been called yet */
    uint64_t walk;

    sumac_asset scene;
    bool scene_auto_releases;
};

static inline bool cache_is_mine(const sumac_assets *cache) {
    return pthread_equal(cache->owner, pthread_self());
}

/* Every call that changes the cache runs between these. Entering makes the cache busy, or reports
 * misuse and returns false. Leaving clears `busy` and runs the pending unloads. */
bool cache_enter(sumac_assets *cache, const char *call);
void cache_leave(sumac_assets *cache);

/* Runs the pending unloads, whose callbacks may call the cache. It is busy before and after. */
void cache_unload(sumac_assets *cache);

const struct loader *cache_loader_for(const sumac_assets *cache, const char *key);

struct bundle {
    struct link link;   /* in the cache */
    struct link assets; /* of asset.in_bundle */
    char *location;     /* NULL once it is removed; it then lasts as long as its assets */
    char name[];
};

struct bundle *bundle_find(const sumac_assets *cache, const char *name);

/* Finds the bundle, or creates it as a removed one. Returns NULL if memory is exhausted. */
struct bundle *bundle_get(sumac_assets *cache, const char *name);
void bundle_free_if_unused(struct bundle *bundle);
