#include "unused.h"

#define WALKED(at) ITEM_OF(at, struct asset, in_walk)

static bool is_in_walk(const sumac_assets *cache, const struct asset *asset) {
    return asset->walk == cache->walk;
}

static void add_to_trial(sumac_assets *cache, struct asset *asset, struct link *trial) {
    if (asset_own_reason(cache, asset) != SUMAC_ASSET_UNUSED || !asset_visit(cache, asset)) return;
    asset->outside_holders = asset->holder_count;
    list_append(trial, &asset->in_walk);
}

/* Adds the dependencies of the trial's assets to the trial. Each asset's `outside_holders` ends up
 * as the number of its holders that are not in the trial. */
static void extend_trial(sumac_assets *cache, struct link *trial) {
    EACH_LINK(at, trial) {
        EACH_LINK(edge, &WALKED(at)->dependencies) {
            struct asset *dependency = DEPENDENCY_EDGE(edge)->dependency;
            add_to_trial(cache, dependency, trial);
            if (is_in_walk(cache, dependency)) dependency->outside_holders--;
        }
    }
}

static void restore(struct asset *asset, struct link *restored) {
    asset->walk = 0;
    list_append(restored, &asset->in_walk);
}

/* Removes from the trial every asset that is held from outside it, directly or not. */
static void restore_held(sumac_assets *cache, struct link *trial) {
    struct link restored = EMPTY_LIST(restored);
    for (struct link *at = trial->next, *next; at != trial; at = next) {
        next = at->next;
        if (WALKED(at)->outside_holders) restore(WALKED(at), &restored);
    }
    for (struct link *at; (at = list_pop(&restored));) {
        EACH_LINK(edge, &WALKED(at)->dependencies) {
            struct asset *dependency = DEPENDENCY_EDGE(edge)->dependency;
            if (is_in_walk(cache, dependency)) restore(dependency, &restored);
        }
    }
}

/* Visiting an asset removes it from the walk, so that a cycle does not lead back to it. */
static struct asset *descend(struct asset *asset, struct asset *from) {
    asset->walk = 0;
    return asset_descend(asset, from);
}

/* Frees the assets of the current walk, each before its dependencies. */
static size_t free_in_order(sumac_assets *cache, struct link *pending) {
    struct link ordered = EMPTY_LIST(ordered);
    while (!list_is_empty(pending)) {
        for (struct asset *asset = descend(WALKED(pending->next), NULL); asset;) {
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
    for (struct link *at; (at = list_pop(&ordered)); count++) asset_free(cache, WALKED(at));
    return count;
}

static void find_unused(sumac_assets *cache, struct link *unused) {
    link_init(unused);
    cache->walk++;
    for (struct link *at; (at = list_pop(&cache->candidates));)
        add_to_trial(cache, ITEM_OF(at, struct asset, in_candidates), unused);
    extend_trial(cache, unused);
    restore_held(cache, unused);
}

size_t free_unused(sumac_assets *cache) {
    struct link unused;
    find_unused(cache, &unused);
    return free_in_order(cache, &unused);
}

static void stop_keeping(sumac_assets *cache, struct asset *asset) {
    asset->kept = 0;
    link_remove(&asset->in_candidates); /* it may be in sumac_bundle_release_unused's own list */
    asset_add_candidate(cache, asset);
}

size_t free_all_unused(sumac_assets *cache) {
    for (uint32_t slot = 0; slot < cache->slot_count; slot++)
        if (cache->slots[slot].asset) stop_keeping(cache, cache->slots[slot].asset);
    return free_unused(cache);
}

/* A low-memory callback may call this while the cache is busy. The next update then does the
 * work. */
size_t sumac_assets_release_unused(sumac_assets *cache) {
    if (!cache) return 0;
    if (cache_is_mine(cache) && cache->busy) {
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
    /* The other bundles' candidates are set aside, because the game may still take them again
     * before the next update. */
    struct link others = EMPTY_LIST(others);
    list_append_all(&others, &cache->candidates);
    struct bundle *found = bundle_find(cache, bundle);
    if (found)
        EACH_LINK(at, &found->assets) stop_keeping(cache, ITEM_OF(at, struct asset, in_bundle));
    size_t count = free_unused(cache);
    list_append_all(&cache->candidates, &others);
    cache_leave(cache);
    return count;
}

/* Fails the unfinished loads that require `asset`, which is about to be freed. */
static void fail_waiting_holders(sumac_assets *cache, struct asset *asset) {
    struct link waiting = EMPTY_LIST(waiting);
    EACH_LINK(at, &asset->holders) {
        struct edge *edge = HOLDER_EDGE(at);
        if (edge->required && edge->holder->state < ASSET_READY)
            list_append(&waiting, &edge->holder->in_loading);
    }
    /* asset_fail takes the asset off `waiting`, and perhaps other assets with it. */
    while (!list_is_empty(&waiting))
        asset_fail(cache, ITEM_OF(waiting.next, struct asset, in_loading),
                   "needs %s, which was released by force", asset->key);
}

static void add_to_walk(sumac_assets *cache, struct asset *asset, struct link *pending) {
    asset_visit(cache, asset);
    list_append(pending, &asset->in_walk);
}

static size_t free_bundle(sumac_assets *cache, struct bundle *bundle) {
    struct link pending = EMPTY_LIST(pending);
    EACH_LINK(at, &bundle->assets) {
        fail_waiting_holders(cache, ITEM_OF(at, struct asset, in_bundle));
    }
    cache->walk++;
    EACH_LINK(at, &bundle->assets)
    add_to_walk(cache, ITEM_OF(at, struct asset, in_bundle), &pending);
    return free_in_order(cache, &pending);
}

size_t free_all(sumac_assets *cache) {
    struct link pending = EMPTY_LIST(pending);
    cache->walk++;
    for (uint32_t slot = 0; slot < cache->slot_count; slot++)
        if (cache->slots[slot].asset) add_to_walk(cache, cache->slots[slot].asset, &pending);
    return free_in_order(cache, &pending);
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
