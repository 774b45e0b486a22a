/* The second half of a load. An asset is finished once everything below it has been read, after its
 * dependencies; a cycle is cut where the walk comes back to an asset that it has entered. */
#include "cache.h"

#define LOADING(at) ITEM_OF(at, struct asset, in_loading)

static void finish_one(sumac_assets *cache, struct asset *asset) {
    sumac_load *load = asset->load;
    asset->state = ASSET_FINISHING;
    cache->sealed = false;
    load_run(load, LOAD_FINISHING);
    cache->sealed = true;
    load_forget_requirements(load);
    if (!load->asset) {
        list_append(&cache->to_unload, &load->link);
        return;
    }
    asset->state = ASSET_READY;
    if (load->failed) asset_fail(cache, asset, "%s", load_error(load));
}

/* A `finish` that loads one of the list's assets takes it off the list and finishes it early. */
static void finish_all(sumac_assets *cache, struct link *ordered) {
    for (struct link *at; (at = list_take(ordered));) finish_one(cache, LOADING(at));
}

static struct asset *descend(struct asset *asset, struct asset *from) {
    asset->came_from = from;
    asset->next_edge = asset->dependencies.next;
    return asset;
}

/* Appends the unfinished assets below `root` that the current walk has not met, then `root`. */
static void put_in_order(sumac_assets *cache, struct asset *root, struct link *ordered) {
    asset_visit(cache, root);
    for (struct asset *asset = descend(root, NULL); asset;) {
        if (asset->next_edge == &asset->dependencies) {
            list_append(ordered, &asset->in_loading);
            asset = asset->came_from;
            continue;
        }
        struct edge *edge = DEPENDENCY_EDGE(asset->next_edge);
        asset->next_edge = asset->next_edge->next;
        if (edge->required && edge->dependency->state == ASSET_READ &&
            asset_visit(cache, edge->dependency))
            asset = descend(edge->dependency, asset);
    }
}

/* Stops early if the root fails. */
static void read_all_below(sumac_assets *cache, struct asset *root) {
    struct asset *last = root;
    cache->walk++;
    asset_visit(cache, root);
    root->next_to_read = NULL;
    for (struct asset *asset = root; asset && root->state != ASSET_FAILED;
         asset = asset->next_to_read) {
        if (asset->state == ASSET_UNREAD) {
            readers_read_now(&cache->readers, asset->load);
            request_accept(cache, asset->load, false);
        }
        EACH_LINK(at, &asset->dependencies) {
            struct edge *edge = DEPENDENCY_EDGE(at);
            if (!edge->required || edge->dependency->state > ASSET_READ ||
                !asset_visit(cache, edge->dependency))
                continue;
            last = last->next_to_read = edge->dependency;
            last->next_to_read = NULL;
        }
    }
}

void finish_now(sumac_assets *cache, struct asset *asset) {
    if (asset->state > ASSET_READ) return;
    read_all_below(cache, asset);
    if (asset->state == ASSET_FAILED) return;
    struct link ordered;
    link_init(&ordered);
    cache->walk++;
    put_in_order(cache, asset, &ordered);
    finish_all(cache, &ordered);
}

/* Moves the unread assets, and all that wait for them, out of the cache's `loading`. */
static void set_blocked_aside(sumac_assets *cache, struct link *blocked) {
    for (struct link *at = cache->loading.next, *next; at != &cache->loading; at = next) {
        next = at->next;
        if (LOADING(at)->state != ASSET_UNREAD) continue;
        /* A synchronous load that failed can leave one behind that others still want. */
        readers_submit(&cache->readers, LOADING(at)->load);
        asset_visit(cache, LOADING(at));
        list_append(blocked, at);
    }
    EACH_LINK(at, blocked) {
        EACH_LINK(holder, &LOADING(at)->holders) {
            struct edge *edge = HOLDER_EDGE(holder);
            if (edge->required && edge->holder->state == ASSET_READ &&
                asset_visit(cache, edge->holder))
                list_append(blocked, &edge->holder->in_loading);
        }
    }
}

void finish_what_is_read(sumac_assets *cache) {
    if (!cache->loading_changed) return;
    cache->loading_changed = false;
    struct link blocked, ordered;
    link_init(&blocked);
    link_init(&ordered);
    cache->walk++;
    set_blocked_aside(cache, &blocked);
    while (!list_is_empty(&cache->loading))
        put_in_order(cache, LOADING(cache->loading.next), &ordered);
    list_append_all(&cache->loading, &blocked);
    finish_all(cache, &ordered);
}
