/* Edges between assets, and the two ways in which an asset loses them: failing and being freed. */
#include "cache.h"

bool edge_add(sumac_assets *cache, struct asset *holder, struct asset *dependency, bool required) {
    struct edge *edge = bookkeeping_alloc(1, sizeof *edge);
    if (!edge) return false;
    *edge = (struct edge){.holder = holder, .dependency = dependency, .required = required};
    link_init(&edge->in_dependencies);
    link_init(&edge->in_holders);
    list_append(&holder->dependencies, &edge->in_dependencies);
    list_append(&dependency->holders, &edge->in_holders);
    dependency->holder_count++;
    if (!holder->speculative) asset_claim(cache, dependency);
    return true;
}

void edge_remove(sumac_assets *cache, struct edge *edge) {
    link_remove(&edge->in_dependencies);
    link_remove(&edge->in_holders);
    edge->dependency->holder_count--;
    asset_suspect(cache, edge->dependency);
    sumac_free(edge);
}

enum sumac_asset_reason asset_own_reason(const sumac_assets *cache, const struct asset *asset) {
    if (asset->takes) return SUMAC_ASSET_TAKEN;
    if (asset->handle.serial == cache->scene.serial) return SUMAC_ASSET_CURRENT_SCENE;
    if (asset->persistent) return SUMAC_ASSET_PERSISTENT;
    return asset->kept ? asset->kept : SUMAC_ASSET_UNUSED;
}

void asset_suspect(sumac_assets *cache, struct asset *asset) {
    if (list_is_empty(&asset->in_suspects)) list_append(&cache->suspects, &asset->in_suspects);
}

void asset_claim(sumac_assets *cache, struct asset *asset) {
    if (!asset->speculative) return;
    struct link claimed;
    link_init(&claimed);
    list_append(&claimed, &asset->in_walk);
    for (struct link *at; (at = list_take(&claimed));) {
        asset = ITEM_OF(at, struct asset, in_walk);
        asset->speculative = false;
        if (asset->kept == SUMAC_ASSET_PRELOADED) {
            asset->kept = 0;
            asset_suspect(cache, asset);
        }
        EACH_LINK(edge, &asset->dependencies) {
            struct asset *dependency = DEPENDENCY_EDGE(edge)->dependency;
            if (dependency->speculative) list_append(&claimed, &dependency->in_walk);
        }
    }
}

void asset_drop_take(sumac_assets *cache, struct asset *asset) {
    if (!asset->takes) {
        struct sumac_labelled_site site = {"first requested at", asset->site};
        misuse_report(&site, 1,
                      "over-release: the asset \"%s\" is not taken; release once for each load "
                      "or retain, and never a dependency or a preload",
                      asset->key);
    } else if (!--asset->takes) {
        asset_suspect(cache, asset);
    }
}

/* A load that is in the middle of a step is unloaded by whoever sees that step end. */
static void give_up_contents(sumac_assets *cache, struct asset *asset) {
    sumac_load *load = asset->load;
    if (load) {
        load->asset = NULL;
        asset->load = NULL;
        bool is_idle = asset->state == ASSET_UNREAD ? readers_withdraw(&cache->readers, load)
                                                    : asset->state != ASSET_FINISHING;
        if (is_idle) list_append(&cache->to_unload, &load->link);
    }
    link_remove(&asset->in_loading);
    for (struct link *at; (at = list_take(&asset->dependencies));)
        edge_remove(cache, DEPENDENCY_EDGE(at));
}

__attribute__((format(printf, 3, 4))) static void
set_failed(sumac_assets *cache, struct asset *asset, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    asset->error = error_format(format, arguments);
    va_end(arguments);
    give_up_contents(cache, asset);
    if (cache->just_failed)
        list_append(cache->just_failed, &asset->in_loading);
    else
        index_forget_key(cache, asset);
    asset->state = ASSET_FAILED;
    /* Nobody can ask for it again, so only its handles are worth keeping it for. */
    asset->kept = 0;
    asset->persistent = false;
    asset_suspect(cache, asset);
    cache->loading_changed = true;
}

static const char *error_of(const struct asset *asset) {
    return asset->error ? asset->error : OUT_OF_MEMORY;
}

/* Every asset on the way names the one that failed first. */
static void fail_holders(sumac_assets *cache, struct asset *first) {
    struct link failed, doomed;
    link_init(&failed);
    link_init(&doomed);
    list_append(&failed, &first->in_walk);
    for (struct link *at; (at = list_take(&failed));) {
        EACH_LINK(holder, &ITEM_OF(at, struct asset, in_walk)->holders) {
            struct edge *edge = HOLDER_EDGE(holder);
            if (edge->required) list_append(&doomed, &edge->holder->in_walk);
        }
        while (!list_is_empty(&doomed)) {
            struct asset *asset = ITEM_OF(doomed.next, struct asset, in_walk);
            set_failed(cache, asset, "needs %s: %s", first->key, error_of(first));
            list_append(&failed, &asset->in_walk);
        }
    }
}

void asset_fail(sumac_assets *cache, struct asset *asset, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *error = error_format(format, arguments);
    va_end(arguments);
    set_failed(cache, asset, "%s", error ? error : OUT_OF_MEMORY);
    sumac_free(error);
    fail_holders(cache, asset);
}

void asset_fail_for(sumac_assets *cache, struct asset *asset, const struct asset *dependency) {
    asset_fail(cache, asset, "needs %s: %s", dependency->key, error_of(dependency));
}

void asset_free(sumac_assets *cache, struct asset *asset) {
    give_up_contents(cache, asset);
    for (struct link *at; (at = list_take(&asset->holders));) edge_remove(cache, HOLDER_EDGE(at));
    index_remove(cache, asset);
    link_remove(&asset->in_suspects);
    link_remove(&asset->in_walk);
    link_remove(&asset->in_bundle);
    bundle_free_if_idle(asset->bundle);
    sumac_free(asset->error);
    sumac_free(asset);
}

/* Walks both lists at once, so it costs only as much as the shorter. */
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
