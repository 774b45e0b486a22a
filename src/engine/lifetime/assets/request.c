/* The first half of a load: from a key to an asset that has been read. */
#include "cache.h"

#include <string.h>

/* This is the block that stands for the asset in a dump, so it is recorded at the game's request
 * even when an update makes it for a dependency. */
static struct asset *new_asset(struct bundle *bundle, const char *key, sumac_site site) {
    sumac_site outer = sumac_use_site(site);
    struct asset *asset = sumac_calloc(1, sizeof *asset + strlen(key) + 1);
    sumac_use_site(outer);
    if (!asset) return NULL;
    stpcpy(asset->key, key);
    asset->bundle = bundle;
    asset->site = site;
    struct link *links[] = {&asset->dependencies, &asset->holders,     &asset->in_bundle,
                            &asset->in_loading,   &asset->in_suspects, &asset->in_walk};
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
    struct bundle *home = cache->closing ? NULL : bundle_get(cache, bundle);
    if (!home) return NULL;
    struct asset *asset = home->location ? index_find(cache, home, key) : NULL;
    if (asset) return asset;

    asset = new_asset(home, key, site ? site : sumac_capture_site(NULL, NULL, 0));
    if (!asset || !index_add(cache, asset)) {
        sumac_free(asset);
        bundle_free_if_idle(home);
        return NULL;
    }
    asset->speculative = speculative;
    list_append(&home->assets, &asset->in_bundle);
    start_load(cache, asset);
    return asset;
}

struct asset *request_dependency(sumac_assets *cache, sumac_load *load, size_t index) {
    struct asset *holder = load->asset;
    const char *bundle = load->requirements[index].names;
    sumac_tag outer = sumac_set_tag(load->tag);
    struct asset *dependency =
        asset_request(cache, bundle, strchr(bundle, '\0') + 1, holder->site, holder->speculative);
    sumac_set_tag(outer);
    if (dependency && dependency->state == ASSET_FAILED) {
        asset_fail_for(cache, holder, dependency);
        return NULL;
    }
    if (!dependency || !edge_add(cache, holder, dependency, true)) {
        if (dependency) asset_suspect(cache, dependency);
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
    for (size_t i = 0; load->asset && i < load->requirement_count; i++) {
        struct asset *dependency = request_dependency(cache, load, i);
        if (asynchronously && dependency && dependency->state == ASSET_UNREAD)
            readers_submit(&cache->readers, dependency->load);
    }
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
