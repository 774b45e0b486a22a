#include "bundle.h"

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
