/* An asset and its edges in the dependency graph. Only the cache's thread touches them.
 *
 * A walk over the graph keeps its state in the assets, so it neither recurses nor allocates. */
#pragma once

#include "load.h"

struct edge {
    struct asset *holder, *dependency;
    struct link in_dependencies; /* of the holder */
    struct link in_holders;      /* of the dependency */
    bool required;               /* named by the loader, so the holder fails if this does */
};

enum asset_state {
    ASSET_UNREAD,
    ASSET_READ, /* read, and its dependencies have been requested */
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
    sumac_site site;  /* the game's request that led to it */

    /* The reasons for keeping it even if it has no holder. */
    size_t takes;
    bool persistent;
    enum sumac_asset_reason kept; /* preloaded, an old scene, or 0 */
    bool speculative;             /* only preloads have asked for it since it was preloaded */

    struct link dependencies, holders; /* of edges */
    size_t holder_count;

    struct link in_bundle;
    struct link in_loading;    /* the cache's `loading`, or a batch that is being finished */
    struct link in_candidates; /* listed if it may have become unused */
    uint32_t hash;

    /* The state of the current walk. It is valid if `walk` equals the cache's. */
    uint64_t walk;
    struct link in_walk;
    struct asset *came_from;
    struct asset *next_to_read;
    struct link *next_edge;
    size_t outside_holders;

    char key[];
};

#define DEPENDENCY_EDGE(link) ITEM_OF(link, struct edge, in_dependencies)
#define HOLDER_EDGE(link) ITEM_OF(link, struct edge, in_holders)

static inline sumac_asset handle_of(const struct asset *asset) {
    return asset ? asset->handle : (sumac_asset){0};
}

static inline const char *asset_error(const struct asset *asset) {
    return asset->error ? asset->error : OUT_OF_MEMORY;
}

/* Starts a depth-first walk's visit to the asset, and returns it. */
static inline struct asset *asset_descend(struct asset *asset, struct asset *from) {
    asset->came_from = from;
    asset->next_edge = asset->dependencies.next;
    return asset;
}
