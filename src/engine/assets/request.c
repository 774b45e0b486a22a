#include "request.h"

/* How many requirements ahead request_accept prefetches their keys. With fewer, cache misses would
 * not overlap. With many more, lines would be evicted before they were used. */
enum { PREFETCHED = 8 };

#define LOADING(at) ITEM_OF(at, struct asset, in_loading)

/* This block stands for the asset in a dump. So it is recorded at the site of the game's request,
 * even when an update creates it for a dependency. */
static struct asset *new_asset(struct bundle *bundle, const char *key, sumac_site site) {
    sumac_site outer = sumac_use_site(site);
    struct asset *asset = lasting_alloc(sizeof *asset + strlen(key) + 1);
    sumac_use_site(outer);
    if (!asset) return NULL;
    stpcpy(asset->key, key);
    asset->bundle = bundle;
    asset->site = site;
    struct link *links[] = {&asset->dependencies, &asset->holders,       &asset->in_bundle,
                            &asset->in_loading,   &asset->in_candidates, &asset->in_walk};
    for (size_t i = 0; i < ARRAY_LENGTH(links); i++) link_init(links[i]);
    return asset;
}

static void start_load(sumac_assets *cache, struct asset *asset) {
    const struct bundle *bundle = asset->bundle;
    const struct loader *loader = cache_loader_for(cache, asset->key);
    if (!bundle->location) {
        asset_fail(cache, asset, "there is no bundle \"%s\"; add it with sumac_bundle_add",
                   bundle->name);
        return;
    }
    if (!loader) {
        asset_fail(cache, asset, "no loader matches the key; add one with sumac_assets_add_loader");
        return;
    }
    asset->load = load_create(&loader->steps, bundle->name, bundle->location, asset->key);
    if (!asset->load) {
        asset_fail(cache, asset, OUT_OF_MEMORY);
        return;
    }
    asset->load->cache = cache;
    asset->load->asset = asset;
    list_append(&cache->loading, &asset->in_loading);
}

struct asset *asset_request(sumac_assets *cache, const char *bundle, const char *key,
                            sumac_site site, bool speculative) {
    struct bundle *found = cache->closing ? NULL : bundle_get(cache, bundle);
    if (!found) return NULL;
    struct asset *asset = found->location ? index_find(cache, found, key) : NULL;
    if (asset) return asset;

    asset = new_asset(found, key, site ? site : sumac_capture_site(NULL, NULL, 0));
    if (!asset || !index_add(cache, asset)) {
        sumac_free(asset);
        bundle_free_if_unused(found);
        return NULL;
    }
    asset->speculative = speculative;
    list_append(&found->assets, &asset->in_bundle);
    start_load(cache, asset);
    return asset;
}

/* Requests one of a load's dependencies, and adds the edge to it. If that cannot be done, it fails
 * the load's asset and returns NULL. */
static struct asset *request_dependency(sumac_assets *cache, sumac_load *load, size_t index) {
    struct asset *holder = load->asset;
    const char *bundle = load->requirements[index].names;
    sumac_tag outer = sumac_set_tag(load->tag);
    struct asset *dependency =
        asset_request(cache, bundle, strchr(bundle, '\0') + 1, holder->site, holder->speculative);
    sumac_set_tag(outer);
    if (dependency && dependency->state == ASSET_FAILED) {
        asset_fail(cache, holder, "needs %s: %s", dependency->key, asset_error(dependency));
        return NULL;
    }
    if (!dependency || !edge_add(cache, holder, dependency, true)) {
        if (dependency) asset_add_candidate(cache, dependency);
        asset_fail(cache, holder, OUT_OF_MEMORY);
        return NULL;
    }
    load->requirements[index].asset = dependency->handle;
    return dependency;
}

void request_accept(sumac_assets *cache, sumac_load *load, bool asynchronously) {
    if (!load->asset) {
        list_append(&cache->to_unload, &load->link);
        return;
    }
    cache->loading_changed = true;
    load->asset->state = ASSET_READ;
    if (load->failed) asset_fail(cache, load->asset, "%s", load_error(load));
    for (size_t i = 0, ahead = 0; load->asset && i < load->requirement_count; i++) {
        for (; ahead < smaller(i + PREFETCHED, load->requirement_count); ahead++) {
            const char *bundle = load->requirements[ahead].names;
            index_prefetch(cache, bundle, strchr(bundle, '\0') + 1);
        }
        struct asset *dependency = request_dependency(cache, load, i);
        if (asynchronously && dependency && dependency->state == ASSET_UNREAD)
            readers_submit(&cache->readers, dependency->load);
    }
}

static void finish_one(sumac_assets *cache, struct asset *asset) {
    sumac_load *load = asset->load;
    asset->state = ASSET_FINISHING;
    cache->busy = false;
    load_run(load, LOAD_FINISHING);
    cache->busy = true;
    load_forget_requirements(load);
    if (!load->asset) {
        list_append(&cache->to_unload, &load->link);
        return;
    }
    asset->state = ASSET_READY;
    if (load->failed) asset_fail(cache, asset, "%s", load_error(load));
}

/* If a `finish` step loads an asset that is later in `ordered`, that asset leaves the list and is
 * finished early. */
static void finish_all(sumac_assets *cache, struct link *ordered) {
    for (struct link *at; (at = list_pop(ordered));) finish_one(cache, LOADING(at));
}

/* Appends to `ordered` the unfinished assets that `root` requires and that the current walk has not
 * visited, dependencies first. `root` comes last. */
static void append_in_post_order(sumac_assets *cache, struct asset *root, struct link *ordered) {
    asset_visit(cache, root);
    for (struct asset *asset = asset_descend(root, NULL); asset;) {
        if (asset->next_edge == &asset->dependencies) {
            list_append(ordered, &asset->in_loading);
            asset = asset->came_from;
            continue;
        }
        struct edge *edge = DEPENDENCY_EDGE(asset->next_edge);
        asset->next_edge = asset->next_edge->next;
        if (edge->required && edge->dependency->state == ASSET_READ &&
            asset_visit(cache, edge->dependency))
            asset = asset_descend(edge->dependency, asset);
    }
}

/* Reads `root` and everything that it requires, breadth first. It stops early if `root` fails. */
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
    struct link ordered = EMPTY_LIST(ordered);
    cache->walk++;
    append_in_post_order(cache, asset, &ordered);
    finish_all(cache, &ordered);
}

/* Moves the unread assets, and every asset that waits for one, from the cache's `loading` to
 * `blocked`. */
static void move_blocked(sumac_assets *cache, struct link *blocked) {
    for (struct link *at = cache->loading.next, *next; at != &cache->loading; at = next) {
        next = at->next;
        if (LOADING(at)->state != ASSET_UNREAD) continue;
        /* A synchronous load that failed can leave behind an unread asset that others need. */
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
    struct link blocked = EMPTY_LIST(blocked), ordered = EMPTY_LIST(ordered);
    cache->walk++;
    move_blocked(cache, &blocked);
    while (!list_is_empty(&cache->loading))
        append_in_post_order(cache, LOADING(cache->loading.next), &ordered);
    list_append_all(&cache->loading, &blocked);
    finish_all(cache, &ordered);
}

size_t sumac_load_require(sumac_load *load, const char *bundle, const char *key) {
    size_t index = load->requirement_count;
    if (!load_note_requirement(load, bundle, key) || load->step != LOAD_FINISHING) return index;
    sumac_assets *cache = load->cache;
    if (!cache_enter(cache, __func__)) return index;
    struct asset *dependency = load->asset ? request_dependency(cache, load, index) : NULL;
    if (dependency) finish_now(cache, dependency);
    cache_leave(cache);
    return index;
}
