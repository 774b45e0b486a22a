/* An asset and its edges in the dependency graph. Only the cache's thread touches them.
 *
 * A walk over the graph keeps its state in the assets, so it neither recurses nor allocates. */
#pragma once

#include "load.h"

struct edge {
    struct asset *holder, *dependency;
    struct link in_dependencies; /* in the holder's `dependencies` */
    struct link in_holders;      /* in the dependency's `holders` */
    /* The loader named this dependency, so the holder fails if the dependency fails. */
    bool required;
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
    sumac_load *load; /* NULL once the asset has failed */
    char *error;      /* why it failed; NULL if there was no memory for the text */
    sumac_site site;  /* the game's request that led to this asset */

    /* The reasons for keeping the asset even if it has no holder. */
    size_t takes;
    bool persistent;
    enum sumac_asset_reason kept; /* SUMAC_ASSET_PRELOADED, SUMAC_ASSET_OLD_SCENE or 0 */
    bool speculative;             /* it was preloaded, and the game has not used it since */

    struct link dependencies, holders; /* of edges */
    size_t holder_count;

    struct link in_bundle;
    struct link in_loading;    /* the cache's `loading`, or a batch that is being finished */
    struct link in_candidates; /* in the cache's `candidates` if it may have become unused */
    uint32_t hash;

    /* The state of the current walk. It is valid only if `walk` equals the cache's `walk`. */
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
