/* Creates, updates and destroys a cache. */
#include "../common/frame_stages.h"
#include "request.h"
#include "unused.h"

/* The caches that this thread created. */
static __thread struct link caches;

/* Callbacks may create and destroy other caches, so the caches that have yet to be updated wait in
 * a separate list. */
static void update_caches(void) {
    if (!caches.next) return;
    struct link waiting = EMPTY_LIST(waiting);
    list_append_all(&waiting, &caches);
    for (struct link *at; (at = list_pop(&waiting));) {
        list_append(&caches, at);
        sumac_assets_update(ITEM_OF(at, sumac_assets, in_thread));
    }
}

sumac_assets *sumac_assets_create(unsigned reader_threads) {
    sumac_assets *cache = lasting_alloc(sizeof *cache);
    if (!cache) return NULL;
    cache->owner = pthread_self();
    struct link *links[] = {&cache->in_thread,  &cache->bundles,   &cache->loading,
                            &cache->candidates, &cache->to_unload, &cache->completions};
    for (size_t i = 0; i < ARRAY_LENGTH(links); i++) link_init(links[i]);
    readers_init(&cache->readers, reader_threads);
    if (!sumac_bundle_add(cache, NULL, NULL)) {
        sumac_assets_destroy(cache);
        return NULL;
    }
    if (!caches.next) link_init(&caches);
    list_append(&caches, &cache->in_thread);
    frame_stage_set(FRAME_STAGE_ASSETS, update_caches);
    return cache;
}

static void call_completions(sumac_assets *cache) {
    struct link due = EMPTY_LIST(due);
    for (struct link *at = cache->completions.next, *next; at != &cache->completions; at = next) {
        next = at->next;
        sumac_asset asset = ITEM_OF(at, struct completion, link)->asset;
        if (sumac_asset_status_of(cache, asset) != SUMAC_ASSET_LOADING) list_append(&due, at);
    }
    cache->busy = false;
    for (struct link *at; (at = list_pop(&due));) {
        struct completion *completion = ITEM_OF(at, struct completion, link);
        completion->done(cache, completion->asset, completion->context);
        sumac_free(completion);
    }
    cache->busy = true;
}

/* A failed asset keeps its key until the end of this call, so that it is not tried again. Otherwise
 * the members of a cycle with a broken dependency would request each other for ever. */
static void accept_reads(sumac_assets *cache) {
    struct link failed = EMPTY_LIST(failed);
    cache->just_failed = &failed;
    for (sumac_load *load; (load = readers_collect(&cache->readers));)
        request_accept(cache, load, true);
    cache->just_failed = NULL;
    for (struct link *at; (at = list_pop(&failed));)
        index_forget_key(cache, ITEM_OF(at, struct asset, in_loading));
}

void sumac_assets_update(sumac_assets *cache) {
    /* A loader that draws a loading screen ends frames inside the cache, which is not an error. */
    if (cache && cache_is_mine(cache) && cache->calls) return;
    if (!cache_enter(cache, __func__)) return;
    for (sumac_asset asset; readers_collect_release(&cache->readers, &asset);)
        sumac_asset_release(cache, asset);
    if (cache->wants_release_unused)
        free_all_unused(cache);
    else
        free_unused(cache);
    cache->wants_release_unused = false;
    cache_unload(cache);
    accept_reads(cache);
    finish_what_is_read(cache);
    cache_unload(cache);
    call_completions(cache);
    cache_leave(cache);
}

static void free_cache(sumac_assets *cache) {
    for (struct link *at; (at = list_pop(&cache->bundles));) {
        sumac_free(ITEM_OF(at, struct bundle, link)->location);
        sumac_free(ITEM_OF(at, struct bundle, link));
    }
    for (struct loader *loader; (loader = cache->loaders); sumac_free(loader))
        cache->loaders = loader->next;
    readers_destroy(&cache->readers);
    link_remove(&cache->in_thread);
    sumac_free(cache->slots);
    sumac_free(cache->keys);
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
    cache_unload(cache);
    call_completions(cache);
    free_cache(cache);
}
