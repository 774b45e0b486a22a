/* Freeing assets: those that nothing uses, and those that the game wants gone anyway.
 *
 * Unused ones are found by trial deletion, which also finds cycles and costs only as much as the
 * part of the graph below what was released. */
#include "cache.h"

#define WALKED(at) ITEM_OF(at, struct asset, in_walk)

static bool is_in_walk(const sumac_assets *cache, const struct asset *asset) {
    return asset->walk == cache->walk;
}

static void consider(sumac_assets *cache, struct asset *asset, struct link *doubtful) {
    if (asset_own_reason(cache, asset) != SUMAC_ASSET_UNUSED || !asset_visit(cache, asset)) return;
    asset->outside_holders = asset->holder_count;
    list_append(doubtful, &asset->in_walk);
}

/* Adds all that the list's assets hold, and counts each one's holders outside the list. */
static void extend(sumac_assets *cache, struct link *doubtful) {
    EACH_LINK(at, doubtful) {
        EACH_LINK(edge, &WALKED(at)->dependencies) {
            struct asset *dependency = DEPENDENCY_EDGE(edge)->dependency;
            consider(cache, dependency, doubtful);
            if (is_in_walk(cache, dependency)) dependency->outside_holders--;
        }
    }
}

static void acquit(struct asset *asset, struct link *acquitted) {
    asset->walk = 0;
    list_append(acquitted, &asset->in_walk);
}

/* Takes off the list what is held from outside it, directly or not. */
static void acquit_held(sumac_assets *cache, struct link *doubtful) {
    struct link acquitted;
    link_init(&acquitted);
    for (struct link *at = doubtful->next, *next; at != doubtful; at = next) {
        next = at->next;
        if (WALKED(at)->outside_holders) acquit(WALKED(at), &acquitted);
    }
    for (struct link *at; (at = list_take(&acquitted));) {
        EACH_LINK(edge, &WALKED(at)->dependencies) {
            struct asset *dependency = DEPENDENCY_EDGE(edge)->dependency;
            if (is_in_walk(cache, dependency)) acquit(dependency, &acquitted);
        }
    }
}

static struct asset *descend(struct asset *asset, struct asset *from) {
    asset->walk = 0;
    asset->came_from = from;
    asset->next_edge = asset->dependencies.next;
    return asset;
}

/* Frees the assets of the current walk, each before its dependencies. */
static size_t free_in_order(sumac_assets *cache, struct link *doomed) {
    struct link ordered;
    link_init(&ordered);
    while (!list_is_empty(doomed)) {
        for (struct asset *asset = descend(WALKED(doomed->next), NULL); asset;) {
            if (asset->next_edge == &asset->dependencies) {
                list_prepend(&ordered, &asset->in_walk);
                asset = asset->came_from;
                continue;
            }
            struct asset *dependency = DEPENDENCY_EDGE(asset->next_edge)->dependency;
            asset->next_edge = asset->next_edge->next;
            if (is_in_walk(cache, dependency)) asset = descend(dependency, asset);
        }
    }
    size_t count = 0;
    for (struct link *at; (at = list_take(&ordered)); count++) asset_free(cache, WALKED(at));
    return count;
}

static void find_unused(sumac_assets *cache, struct link *unused) {
    link_init(unused);
    cache->walk++;
    for (struct link *at; (at = list_take(&cache->suspects));)
        consider(cache, ITEM_OF(at, struct asset, in_suspects), unused);
    extend(cache, unused);
    acquit_held(cache, unused);
}

size_t free_unused(sumac_assets *cache) {
    struct link unused;
    find_unused(cache, &unused);
    return free_in_order(cache, &unused);
}

static void stop_keeping(sumac_assets *cache, struct asset *asset) {
    asset->kept = 0;
    link_remove(&asset->in_suspects); /* it may have been set aside */
    asset_suspect(cache, asset);
}

size_t free_all_unused(sumac_assets *cache) {
    for (uint32_t slot = 0; slot < cache->slot_count; slot++)
        if (cache->slots[slot].asset) stop_keeping(cache, cache->slots[slot].asset);
    return free_unused(cache);
}

/* The low-memory callback is the natural place for this call, and can run inside the cache. */
size_t sumac_assets_release_unused(sumac_assets *cache) {
    if (!cache) return 0;
    if (cache_is_mine(cache) && cache->sealed) {
        cache->wants_release_unused = true;
        return 0;
    }
    if (!cache_enter(cache, __func__)) return 0;
    size_t count = free_all_unused(cache);
    cache_leave(cache);
    return count;
}

size_t sumac_bundle_release_unused(sumac_assets *cache, const char *bundle) {
    if (!cache_enter(cache, __func__)) return 0;
    /* Other suspects still have until the next update to be taken again. */
    struct link others;
    link_init(&others);
    list_append_all(&others, &cache->suspects);
    struct bundle *found = bundle_find(cache, bundle);
    if (found)
        EACH_LINK(at, &found->assets) stop_keeping(cache, ITEM_OF(at, struct asset, in_bundle));
    size_t count = free_unused(cache);
    list_append_all(&cache->suspects, &others);
    cache_leave(cache);
    return count;
}

/* A load that requires the asset, and has not finished, can no longer succeed. */
static void fail_waiting_holders(sumac_assets *cache, struct asset *asset) {
    struct link waiting;
    link_init(&waiting);
    EACH_LINK(at, &asset->holders) {
        struct edge *edge = HOLDER_EDGE(at);
        if (edge->required && edge->holder->state < ASSET_READY)
            list_append(&waiting, &edge->holder->in_loading);
    }
    /* Failing takes an asset off the list, and perhaps others with it. */
    while (!list_is_empty(&waiting))
        asset_fail(cache, ITEM_OF(waiting.next, struct asset, in_loading),
                   "needs %s, which was released by force", asset->key);
}

static void doom(sumac_assets *cache, struct asset *asset, struct link *doomed) {
    asset_visit(cache, asset);
    list_append(doomed, &asset->in_walk);
}

static size_t free_bundle(sumac_assets *cache, struct bundle *bundle) {
    struct link doomed;
    link_init(&doomed);
    EACH_LINK(at, &bundle->assets)
    fail_waiting_holders(cache, ITEM_OF(at, struct asset, in_bundle));
    cache->walk++;
    EACH_LINK(at, &bundle->assets) doom(cache, ITEM_OF(at, struct asset, in_bundle), &doomed);
    return free_in_order(cache, &doomed);
}

size_t free_all(sumac_assets *cache) {
    struct link doomed;
    link_init(&doomed);
    cache->walk++;
    for (uint32_t slot = 0; slot < cache->slot_count; slot++)
        if (cache->slots[slot].asset) doom(cache, cache->slots[slot].asset, &doomed);
    return free_in_order(cache, &doomed);
}

size_t sumac_asset_force_release(sumac_assets *cache, sumac_asset asset) {
    if (!cache_enter(cache, __func__)) return 0;
    struct asset *found = asset_of(cache, asset);
    if (found) {
        fail_waiting_holders(cache, found);
        asset_free(cache, found);
    }
    cache_leave(cache);
    return found ? 1 : 0;
}

size_t sumac_bundle_release_all(sumac_assets *cache, const char *bundle) {
    if (!cache_enter(cache, __func__)) return 0;
    struct bundle *found = bundle_find(cache, bundle);
    size_t count = found ? free_bundle(cache, found) : 0;
    cache_leave(cache);
    return count;
}

size_t sumac_assets_release_all(sumac_assets *cache) {
    if (!cache_enter(cache, __func__)) return 0;
    size_t count = free_all(cache);
    cache_leave(cache);
    return count;
}
