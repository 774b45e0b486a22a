#include "graph.h"

bool edge_add(sumac_assets *cache, struct asset *holder, struct asset *dependency, bool required) {
    struct edge *edge = bookkeeping_alloc(1, sizeof *edge);
    if (!edge) return false;
    *edge = (struct edge){.holder = holder, .dependency = dependency, .required = required};
    link_init(&edge->in_dependencies);
    link_init(&edge->in_holders);
    list_append(&holder->dependencies, &edge->in_dependencies);
    list_append(&dependency->holders, &edge->in_holders);
    dependency->holder_count++;
    if (!holder->speculative) asset_end_speculation(cache, dependency);
    return true;
}

void edge_remove(sumac_assets *cache, struct edge *edge) {
    link_remove(&edge->in_dependencies);
    link_remove(&edge->in_holders);
    edge->dependency->holder_count--;
    asset_add_candidate(cache, edge->dependency);
    sumac_free(edge);
}

enum sumac_asset_reason asset_own_reason(const sumac_assets *cache, const struct asset *asset) {
    if (asset->takes) return SUMAC_ASSET_TAKEN;
    if (asset->handle.serial == cache->scene.serial) return SUMAC_ASSET_CURRENT_SCENE;
    if (asset->persistent) return SUMAC_ASSET_PERSISTENT;
    return asset->kept ? asset->kept : SUMAC_ASSET_UNUSED;
}

void asset_add_candidate(sumac_assets *cache, struct asset *asset) {
    if (list_is_empty(&asset->in_candidates))
        list_append(&cache->candidates, &asset->in_candidates);
}

void asset_end_speculation(sumac_assets *cache, struct asset *asset) {
    if (!asset->speculative) return;
    struct link queue = EMPTY_LIST(queue);
    list_append(&queue, &asset->in_walk);
    for (struct link *at; (at = list_pop(&queue));) {
        asset = ITEM_OF(at, struct asset, in_walk);
        asset->speculative = false;
        if (asset->kept == SUMAC_ASSET_PRELOADED) {
            asset->kept = 0;
            asset_add_candidate(cache, asset);
        }
        EACH_LINK(edge, &asset->dependencies) {
            struct asset *dependency = DEPENDENCY_EDGE(edge)->dependency;
            if (dependency->speculative) list_append(&queue, &dependency->in_walk);
        }
    }
}

/* Takes away the asset's load and its dependencies. If a loader is running on that load, the load
 * is not queued for unloading here. Whoever ends that step sees that load->asset is NULL, and
 * queues it. */
static void drop_contents(sumac_assets *cache, struct asset *asset) {
    sumac_load *load = asset->load;
    if (load) {
        load->asset = NULL;
        asset->load = NULL;
        bool is_idle = asset->state == ASSET_UNREAD ? readers_withdraw(&cache->readers, load)
                                                    : asset->state != ASSET_FINISHING;
        if (is_idle) list_append(&cache->to_unload, &load->link);
    }
    link_remove(&asset->in_loading);
    for (struct link *at; (at = list_pop(&asset->dependencies));)
        edge_remove(cache, DEPENDENCY_EDGE(at));
}

static void set_failed(sumac_assets *cache, struct asset *asset, const char *error) {
    asset->error = bookkeeping_strdup(error);
    drop_contents(cache, asset);
    if (cache->just_failed)
        list_append(cache->just_failed, &asset->in_loading);
    else
        index_forget_key(cache, asset);
    asset->state = ASSET_FAILED;
    /* No later request can find a failed asset, so it is kept only while it is taken or held. */
    asset->kept = 0;
    asset->persistent = false;
    asset_add_candidate(cache, asset);
    cache->loading_changed = true;
}

/* Fails every asset that requires `first`, directly or not. Each one's error names `first`. */
static void fail_holders(sumac_assets *cache, struct asset *first) {
    char error[LONGEST_ERROR];
    snprintf(error, sizeof error, "needs %s: %s", first->key, asset_error(first));
    struct link failed = EMPTY_LIST(failed), pending = EMPTY_LIST(pending);
    list_append(&failed, &first->in_walk);
    for (struct link *at; (at = list_pop(&failed));) {
        EACH_LINK(holder, &ITEM_OF(at, struct asset, in_walk)->holders) {
            struct edge *edge = HOLDER_EDGE(holder);
            if (edge->required) list_append(&pending, &edge->holder->in_walk);
        }
        while (!list_is_empty(&pending)) {
            struct asset *asset = ITEM_OF(pending.next, struct asset, in_walk);
            set_failed(cache, asset, error);
            list_append(&failed, &asset->in_walk);
        }
    }
}

void asset_fail(sumac_assets *cache, struct asset *asset, const char *format, ...) {
    char error[LONGEST_ERROR];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error, sizeof error, format, arguments);
    va_end(arguments);
    set_failed(cache, asset, error);
    fail_holders(cache, asset);
}

void asset_free(sumac_assets *cache, struct asset *asset) {
    drop_contents(cache, asset);
    for (struct link *at; (at = list_pop(&asset->holders));) edge_remove(cache, HOLDER_EDGE(at));
    index_remove(cache, asset);
    link_remove(&asset->in_candidates);
    link_remove(&asset->in_walk);
    link_remove(&asset->in_bundle);
    bundle_free_if_unused(asset->bundle);
    sumac_free(asset->error);
    sumac_free(asset);
}

/* Finds an edge that sumac_asset_add_dependency made. It walks the holder's dependencies and the
 * dependency's holders together, so it costs only as much as the shorter list. */
static struct edge *find_added_edge(struct asset *holder, struct asset *dependency) {
    struct link *down = holder->dependencies.next, *up = dependency->holders.next;
    for (; down != &holder->dependencies && up != &dependency->holders;
         down = down->next, up = up->next) {
        struct edge *candidates[] = {DEPENDENCY_EDGE(down), HOLDER_EDGE(up)};
        for (size_t i = 0; i < ARRAY_LENGTH(candidates); i++) {
            struct edge *edge = candidates[i];
            if (edge->holder == holder && edge->dependency == dependency && !edge->required)
                return edge;
        }
    }
    return NULL;
}

bool sumac_asset_add_dependency(sumac_assets *cache, sumac_asset holder, sumac_asset dependency) {
    if (!cache_enter(cache, __func__)) return false;
    struct asset *from = asset_of(cache, holder), *to = asset_of(cache, dependency);
    bool added = from && to && from->state != ASSET_FAILED && to->state != ASSET_FAILED &&
                 (find_added_edge(from, to) || edge_add(cache, from, to, false));
    cache_leave(cache);
    return added;
}

void sumac_asset_remove_dependency(sumac_assets *cache, sumac_asset holder,
                                   sumac_asset dependency) {
    if (!cache_enter(cache, __func__)) return;
    struct asset *from = asset_of(cache, holder), *to = asset_of(cache, dependency);
    struct edge *edge = from && to ? find_added_edge(from, to) : NULL;
    if (edge) edge_remove(cache, edge);
    cache_leave(cache);
}
