/* The calls with which a game takes and releases assets, and switches scenes. */
#include "request.h"

static bool enter_for_key(sumac_assets *cache, const char *key, const char *call) {
    if (!key) MISUSE("%s: the key is NULL", call);
    return key && cache_enter(cache, call);
}

static void take(sumac_assets *cache, struct asset *asset) {
    asset->takes++;
    asset_end_speculation(cache, asset);
}

static void submit(sumac_assets *cache, struct asset *asset) {
    if (asset->state == ASSET_UNREAD) readers_submit(&cache->readers, asset->load);
}

sumac_asset sumac_asset_load(sumac_assets *cache, const char *bundle, const char *key) {
    if (!enter_for_key(cache, key, __func__)) return handle_of(NULL);
    struct asset *asset = asset_request(cache, bundle, key, SUMAC_NO_SITE, false);
    sumac_asset handle = handle_of(asset);
    if (asset) {
        take(cache, asset);
        finish_now(cache, asset);
    }
    cache_leave(cache);
    return handle;
}

sumac_asset sumac_asset_load_async(sumac_assets *cache, const char *bundle, const char *key,
                                   sumac_loaded_fn *done, void *context) {
    if (!enter_for_key(cache, key, __func__)) return handle_of(NULL);
    struct completion *completion = done ? bookkeeping_alloc(1, sizeof *completion) : NULL;
    struct asset *asset =
        done && !completion ? NULL : asset_request(cache, bundle, key, SUMAC_NO_SITE, false);
    sumac_asset handle = handle_of(asset);
    if (asset) {
        take(cache, asset);
        submit(cache, asset);
    }
    if (asset && completion) {
        *completion = (struct completion){.asset = handle, .done = done, .context = context};
        link_init(&completion->link);
        list_append(&cache->completions, &completion->link);
    } else {
        sumac_free(completion);
    }
    cache_leave(cache);
    return handle;
}

sumac_asset sumac_asset_preload(sumac_assets *cache, const char *bundle, const char *key) {
    if (!enter_for_key(cache, key, __func__)) return handle_of(NULL);
    struct asset *asset = asset_request(cache, bundle, key, SUMAC_NO_SITE, true);
    sumac_asset handle = handle_of(asset);
    if (asset && asset->state != ASSET_FAILED) {
        if (!asset->kept) asset->kept = SUMAC_ASSET_PRELOADED;
        asset->speculative = true;
        submit(cache, asset);
    }
    cache_leave(cache);
    return handle;
}

enum sumac_asset_status sumac_asset_wait(sumac_assets *cache, sumac_asset asset) {
    if (!cache_enter(cache, __func__)) return SUMAC_ASSET_GONE;
    struct asset *found = asset_of(cache, asset);
    if (found) finish_now(cache, found);
    cache_leave(cache);
    return sumac_asset_status_of(cache, asset);
}

sumac_asset sumac_asset_find(sumac_assets *cache, const char *bundle, const char *key) {
    if (!enter_for_key(cache, key, __func__)) return handle_of(NULL);
    struct bundle *found = bundle_find(cache, bundle);
    sumac_asset handle = handle_of(found ? index_find(cache, found, key) : NULL);
    cache_leave(cache);
    return handle;
}

bool sumac_asset_retain(sumac_assets *cache, sumac_asset asset) {
    if (!cache_enter(cache, __func__)) return false;
    struct asset *found = asset_of(cache, asset);
    if (found) take(cache, found);
    cache_leave(cache);
    return found;
}

static void asset_drop_take(sumac_assets *cache, struct asset *asset) {
    if (!asset->takes) {
        struct sumac_labelled_site site = {"first requested at", asset->site};
        misuse_report(NULL, &site, 1,
                      "over-release: the asset \"%s\" is not taken; release once for each load "
                      "or retain, and never a dependency or a preload",
                      asset->key);
    } else if (!--asset->takes) {
        asset_add_candidate(cache, asset);
    }
}

/* On the cache's thread this only changes a count and lists a candidate, so it is allowed while the
 * cache is busy. */
void sumac_asset_release(sumac_assets *cache, sumac_asset asset) {
    if (!cache || !asset.serial) return;
    if (!cache_is_mine(cache)) {
        readers_post_release(&cache->readers, asset);
        return;
    }
    struct asset *found = asset_of(cache, asset);
    if (found) asset_drop_take(cache, found);
}

void sumac_asset_set_persistent(sumac_assets *cache, sumac_asset asset, bool persistent) {
    if (!cache_enter(cache, __func__)) return;
    struct asset *found = asset_of(cache, asset);
    if (found && found->state != ASSET_FAILED) {
        found->persistent = persistent;
        if (!persistent) asset_add_candidate(cache, found);
    }
    cache_leave(cache);
}

static void replace_scene(sumac_assets *cache, struct asset *scene, bool auto_release) {
    struct asset *old = asset_of(cache, cache->scene);
    if (old && old->state != ASSET_FAILED && !cache->scene_auto_releases)
        old->kept = SUMAC_ASSET_OLD_SCENE;
    if (old) asset_add_candidate(cache, old);
    cache->scene = handle_of(scene);
    cache->scene_auto_releases = auto_release;
    if (!scene) return;
    asset_end_speculation(cache, scene);
    scene->kept = 0;
}

bool sumac_scene_switch(sumac_assets *cache, sumac_asset scene, bool auto_release) {
    if (scene.serial && sumac_asset_wait(cache, scene) != SUMAC_ASSET_READY) return false;
    if (!cache_enter(cache, __func__)) return false;
    replace_scene(cache, asset_of(cache, scene), auto_release);
    cache_leave(cache);
    return true;
}

sumac_asset sumac_scene_current(const sumac_assets *cache) {
    return handle_of(cache ? asset_of(cache, cache->scene) : NULL);
}
