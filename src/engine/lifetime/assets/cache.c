/* A cache's own life: creation, loaders, the update and destruction. */
#include "cache.h"

#include <string.h>

/* The caches that this thread created. */
static __thread struct link caches;

/* A cache's callbacks may create and destroy other caches, so each is set aside before its turn. */
static void update_caches(void) {
    if (!caches.next) return;
    struct link waiting;
    link_init(&waiting);
    list_append_all(&waiting, &caches);
    for (struct link *at; (at = list_take(&waiting));) {
        list_append(&caches, at);
        sumac_assets_update(ITEM_OF(at, sumac_assets, in_thread));
    }
}

sumac_assets *sumac_assets_create(unsigned reader_threads) {
    sumac_assets *cache = sumac_calloc(1, sizeof *cache);
    if (!cache) return NULL;
    cache->owner = pthread_self();
    struct link *links[] = {&cache->in_thread, &cache->bundles,   &cache->loading,
                            &cache->suspects,  &cache->to_unload, &cache->completions};
    for (size_t i = 0; i < ARRAY_LENGTH(links); i++) link_init(links[i]);
    readers_init(&cache->readers, reader_threads);
    if (!sumac_bundle_add(cache, NULL, NULL)) {
        sumac_assets_destroy(cache);
        return NULL;
    }
    if (!caches.next) link_init(&caches);
    list_append(&caches, &cache->in_thread);
    sumac_internal_set_frame_stage(FRAME_STAGE_ASSETS, update_caches);
    return cache;
}

bool cache_enter(sumac_assets *cache, const char *call) {
    if (!cache) {
        MISUSE("%s: the cache is NULL", call);
    } else if (!cache_is_mine(cache)) {
        MISUSE("%s: wrong thread; only the thread that created the asset cache may make this call, "
               "and a loader's read names its dependencies with sumac_load_require",
               call);
    } else if (cache->sealed) {
        MISUSE("%s: the asset cache cannot be called from a loader's read or a low-memory "
               "callback; name dependencies with sumac_load_require, or load them in finish",
               call);
    } else {
        cache->sealed = true;
        cache->calls++;
        return true;
    }
    return false;
}

/* What an unload frees waits its turn, which keeps the order and needs no recursion. */
static void unload(sumac_assets *cache) {
    if (cache->unloading) return;
    cache->unloading = true;
    for (struct link *at; (at = list_take(&cache->to_unload));) load_destroy(LOAD_OF(at));
    cache->unloading = false;
}

void cache_leave(sumac_assets *cache) {
    cache->sealed = false;
    unload(cache);
    cache->calls--;
}

static void unload_midway(sumac_assets *cache) {
    cache->sealed = false;
    unload(cache);
    cache->sealed = true;
}

/* Nothing is tried twice in one go, or the members of a cycle with a broken dependency would go on
 * requesting each other for ever. */
static void accept_reads(sumac_assets *cache) {
    struct link failed;
    link_init(&failed);
    cache->just_failed = &failed;
    for (sumac_load *load; (load = readers_collect(&cache->readers));)
        request_accept(cache, load, true);
    cache->just_failed = NULL;
    for (struct link *at; (at = list_take(&failed));)
        index_forget_key(cache, ITEM_OF(at, struct asset, in_loading));
}

void sumac_assets_update(sumac_assets *cache) {
    /* A loader that draws a loading screen ends frames from inside the cache. */
    if (cache && cache_is_mine(cache) && cache->calls) return;
    if (!cache_enter(cache, __func__)) return;
    for (sumac_asset asset; readers_collect_release(&cache->readers, &asset);)
        sumac_asset_release(cache, asset);
    if (cache->wants_release_unused)
        free_all_unused(cache);
    else
        free_unused(cache);
    cache->wants_release_unused = false;
    unload_midway(cache);
    accept_reads(cache);
    finish_what_is_read(cache);
    unload_midway(cache);
    completions_call(cache);
    cache_leave(cache);
}

static void free_cache(sumac_assets *cache) {
    for (struct link *at; (at = list_take(&cache->bundles));) {
        sumac_free(ITEM_OF(at, struct bundle, link)->location);
        sumac_free(ITEM_OF(at, struct bundle, link));
    }
    for (struct loader *loader; (loader = cache->loaders); sumac_free(loader))
        cache->loaders = loader->next;
    readers_destroy(&cache->readers);
    link_remove(&cache->in_thread);
    sumac_free(cache->slots);
    sumac_free(cache->buckets);
    sumac_free(cache);
}

void sumac_assets_destroy(sumac_assets *cache) {
    if (!cache || !cache_enter(cache, __func__)) return;
    if (cache->calls > 1) {
        MISUSE("sumac_assets_destroy: called from one of the cache's callbacks; do it afterwards");
        cache_leave(cache);
        return;
    }
    cache->closing = true;
    free_all(cache);
    readers_stop(&cache->readers);
    accept_reads(cache);
    unload_midway(cache);
    completions_call(cache);
    free_cache(cache);
}

const struct loader *cache_loader_for(const sumac_assets *cache, const char *key) {
    size_t length = strlen(key);
    const struct loader *best = NULL;
    for (const struct loader *loader = cache->loaders; loader; loader = loader->next)
        if (loader->suffix_length <= length &&
            !strcmp(key + length - loader->suffix_length, loader->suffix) &&
            (!best || loader->suffix_length > best->suffix_length))
            best = loader;
    return best;
}

static bool add_loader(sumac_assets *cache, const char *suffix, const struct sumac_loader *steps) {
    const struct loader *rival = cache_loader_for(cache, suffix);
    if (rival && !strcmp(rival->suffix, suffix)) return false;
    struct loader *loader = bookkeeping_alloc(1, sizeof *loader + strlen(suffix) + 1);
    if (!loader) return false;
    *loader = (struct loader){cache->loaders, *steps, strlen(suffix)};
    stpcpy(loader->suffix, suffix);
    cache->loaders = loader;
    return true;
}

bool sumac_assets_add_loader(sumac_assets *cache, const char *suffix,
                             const struct sumac_loader *loader, size_t size) {
    struct sumac_loader steps;
    if (!loader || size < offsetof(struct sumac_loader, context) + sizeof(void *) ||
        !versioned_read(&steps, sizeof steps, loader, size)) {
        MISUSE("sumac_assets_add_loader: pass a loader and sizeof *loader; one with more fields "
               "needs a later libsumac-engine");
        return false;
    }
    if (!cache_enter(cache, __func__)) return false;
    bool added = add_loader(cache, suffix ? suffix : "", &steps);
    cache_leave(cache);
    return added;
}
