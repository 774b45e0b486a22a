/* The inside of the asset cache, which only its owner's thread touches (but see readers.h).
 *
 * The game's callbacks may call the cache back, so no walk over the graph calls one that can.
 * Changes to the graph leave data on the list `to_unload`, and the public call unloads it on its
 * way out. Walks keep their state in the assets, so they neither recurse nor allocate. */
#pragma once

#include "readers.h"

struct bundle {
    struct link link;   /* in the cache */
    struct link assets; /* of asset.in_bundle */
    char *location;     /* NULL once it is removed; it then lasts as long as its assets */
    char name[];
};

struct loader {
    struct loader *next;
    struct sumac_loader steps;
    size_t suffix_length;
    char suffix[];
};

struct edge {
    struct asset *holder, *dependency;
    struct link in_dependencies; /* of the holder */
    struct link in_holders;      /* of the dependency */
    bool required;               /* named by the loader, so the holder fails if this does */
};

enum asset_state {
    ASSET_UNREAD,
    ASSET_READ, /* and its dependencies are requested */
    ASSET_FINISHING,
    ASSET_READY,
    ASSET_FAILED,
};

struct asset {
    sumac_asset handle;
    enum asset_state state;
    struct bundle *bundle;
    sumac_load *load; /* NULL once it has failed */
    char *error;      /* NULL in a failed asset if there was no memory for it */
    sumac_site site;  /* of the game's request that led to it */

    /* What keeps it without a holder. */
    size_t takes;
    bool persistent;
    enum sumac_asset_reason kept; /* preloaded, an old scene, or 0 */
    bool speculative;             /* nothing but preloads has asked for it since it was preloaded */

    struct link dependencies, holders; /* of edges */
    size_t holder_count;

    struct link in_bundle;
    struct link in_loading;  /* the cache's `loading`, or a batch that is being finished */
    struct link in_suspects; /* it may have become unused */
    uint64_t hash;
    struct asset *next_in_bucket;

    /* The state of the current walk, valid if `walk` is the cache's. */
    uint64_t walk;
    struct link in_walk;
    struct asset *came_from;
    struct asset *next_to_read;
    struct link *next_edge;
    size_t outside_holders;

    char key[];
};

struct slot {
    struct asset *asset;
    uint32_t next_free; /* that slot plus one */
};

struct sumac_assets {
    pthread_t owner;
    struct link in_thread; /* the owner's caches */
    unsigned calls;        /* how many public calls are under way */
    bool sealed;           /* the graph is being changed, so the cache cannot be called back */
    bool unloading, closing;
    bool wants_release_unused; /* it was asked for while sealed */

    struct loader *loaders;
    struct link bundles;
    struct readers readers;

    struct slot *slots;
    uint32_t slot_count, first_free; /* that slot plus one */
    struct asset **buckets;          /* as many as slots */
    size_t asset_count;

    struct link loading;      /* assets that are unread or read */
    bool loading_changed;     /* since the last update tried to finish them */
    struct link *just_failed; /* if set, where assets go that fail, and keep their keys for now */
    struct link suspects;     /* assets */
    struct link to_unload;    /* loads */
    struct link completions;  /* owed to the game */
    uint64_t walk;

    sumac_asset scene;
    bool scene_auto_releases;
};

#define DEPENDENCY_EDGE(link) ITEM_OF(link, struct edge, in_dependencies)
#define HOLDER_EDGE(link) ITEM_OF(link, struct edge, in_holders)

/* cache.c */

static inline bool cache_is_mine(const sumac_assets *cache) {
    return pthread_equal(cache->owner, pthread_self());
}

/* Every call that changes the cache is between these. Entering seals it, or reports misuse and
 * fails. Leaving unseals it and unloads. */
bool cache_enter(sumac_assets *cache, const char *call);
void cache_leave(sumac_assets *cache);

const struct loader *cache_loader_for(const sumac_assets *cache, const char *key);

/* bundle.c */

struct bundle *bundle_find(const sumac_assets *cache, const char *name);

/* Finds it, or makes one that counts as removed. */
struct bundle *bundle_get(sumac_assets *cache, const char *name);
void bundle_free_if_idle(struct bundle *bundle);

/* index.c: from handles and from keys to assets */

/* Gives the asset its handle. False if memory is exhausted. */
bool index_add(sumac_assets *cache, struct asset *asset);
void index_forget_key(sumac_assets *cache, struct asset *asset);
void index_remove(sumac_assets *cache, struct asset *asset);
struct asset *index_find(const sumac_assets *cache, const struct bundle *bundle, const char *key);

static inline struct asset *asset_of(const sumac_assets *cache, sumac_asset handle) {
    if (!cache || handle.slot >= cache->slot_count) return NULL;
    struct asset *asset = cache->slots[handle.slot].asset;
    return asset && asset->handle.serial == handle.serial ? asset : NULL;
}

static inline sumac_asset handle_of(const struct asset *asset) {
    return asset ? asset->handle : (sumac_asset){0};
}

/* graph.c */

bool edge_add(sumac_assets *cache, struct asset *holder, struct asset *dependency, bool required);
void edge_remove(sumac_assets *cache, struct edge *edge);

/* What keeps the asset by itself, or SUMAC_ASSET_UNUSED. */
enum sumac_asset_reason asset_own_reason(const sumac_assets *cache, const struct asset *asset);

void asset_suspect(sumac_assets *cache, struct asset *asset);

/* The asset is wanted for real, so it and what it holds stop being kept as preloads. */
void asset_claim(sumac_assets *cache, struct asset *asset);
void asset_drop_take(sumac_assets *cache, struct asset *asset);

/* Fails the asset, and all that require it. They give up their data and their dependencies. */
void asset_fail(sumac_assets *cache, struct asset *asset, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void asset_fail_for(sumac_assets *cache, struct asset *asset, const struct asset *dependency);

/* Frees an asset, whoever holds it. */
void asset_free(sumac_assets *cache, struct asset *asset);

/* Whether this is the current walk's first visit. */
static inline bool asset_visit(const sumac_assets *cache, struct asset *asset) {
    bool is_first = asset->walk != cache->walk;
    asset->walk = cache->walk;
    return is_first;
}

/* unused.c */

/* Each returns how many assets it freed. */
size_t free_unused(sumac_assets *cache);     /* among the suspects and what they hold */
size_t free_all_unused(sumac_assets *cache); /* preloads and old scenes too */
size_t free_all(sumac_assets *cache);

/* request.c */

/* Finds the asset or starts its load. NULL if memory is exhausted. */
struct asset *asset_request(sumac_assets *cache, const char *bundle, const char *key,
                            sumac_site site, bool speculative);

/* Requests a load's dependency and links its asset to it. NULL if that failed the asset. */
struct asset *request_dependency(sumac_assets *cache, sumac_load *load, size_t index);

/* Takes in a load that has been read, and requests its dependencies. */
void request_accept(sumac_assets *cache, sumac_load *load, bool asynchronously);

/* finish.c */

/* Reads all that the asset needs and finishes it. The asset may be freed meanwhile. */
void finish_now(sumac_assets *cache, struct asset *asset);

/* Finishes every load for which nothing is left to read. */
void finish_what_is_read(sumac_assets *cache);

/* take.c */

void completions_call(sumac_assets *cache);
