#include "cache.h"

#include "../common/base.h"

bool cache_enter(sumac_assets *cache, const char *call) {
    if (!cache) {
        MISUSE("%s: the cache is NULL", call);
    } else if (!cache_is_mine(cache)) {
        MISUSE("%s: wrong thread; only the thread that created the asset cache may make this call, "
               "and a loader's read names its dependencies with sumac_load_require",
               call);
    } else if (cache->busy) {
        MISUSE("%s: the asset cache cannot be called from a loader's read or a low-memory "
               "callback; name dependencies with sumac_load_require, or load them in finish",
               call);
    } else {
        cache->busy = true;
        cache->calls++;
        return true;
    }
    return false;
}

/* An unload callback may free more assets. Their loads join the end of `to_unload`, which keeps the
 * order and avoids recursion. */
void cache_unload(sumac_assets *cache) {
    if (cache->unloading) return;
    cache->unloading = true;
    cache->busy = false;
    for (struct link *at; (at = list_pop(&cache->to_unload));) load_destroy(LOAD_OF(at));
    cache->busy = true;
    cache->unloading = false;
}

void cache_leave(sumac_assets *cache) {
    cache_unload(cache);
    cache->busy = false;
    cache->calls--;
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
    const struct loader *existing = cache_loader_for(cache, suffix);
    if (existing && !strcmp(existing->suffix, suffix)) return false;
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

struct bundle *bundle_find(const sumac_assets *cache, const char *name) {
    EACH_LINK(at, &cache->bundles) {
        struct bundle *bundle = ITEM_OF(at, struct bundle, link);
        if (!strcmp(bundle->name, name ? name : "")) return bundle;
    }
    return NULL;
}

struct bundle *bundle_get(sumac_assets *cache, const char *name) {
    struct bundle *bundle = bundle_find(cache, name);
    if (bundle) return bundle;
    if (!name) name = "";
    bundle = bookkeeping_alloc(1, sizeof *bundle + strlen(name) + 1);
    if (!bundle) return NULL;
    stpcpy(bundle->name, name);
    link_init(&bundle->link);
    link_init(&bundle->assets);
    list_append(&cache->bundles, &bundle->link);
    return bundle;
}

void bundle_free_if_unused(struct bundle *bundle) {
    if (bundle->location || !list_is_empty(&bundle->assets)) return;
    link_remove(&bundle->link);
    sumac_free(bundle);
}

static void set_location(struct bundle *bundle, char *location) {
    sumac_free(bundle->location);
    bundle->location = location;
    bundle_free_if_unused(bundle);
}

bool sumac_bundle_add(sumac_assets *cache, const char *bundle, const char *location) {
    if (!cache_enter(cache, __func__)) return false;
    char *copy = bookkeeping_strdup(location ? location : "");
    struct bundle *added = copy ? bundle_get(cache, bundle) : NULL;
    if (added)
        set_location(added, copy);
    else
        sumac_free(copy);
    cache_leave(cache);
    return added;
}

void sumac_bundle_remove(sumac_assets *cache, const char *bundle) {
    if (!cache_enter(cache, __func__)) return;
    struct bundle *found = bundle_find(cache, bundle);
    if (found) set_location(found, NULL);
    cache_leave(cache);
}
