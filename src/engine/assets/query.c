/* The calls that report on assets without changing them. */
#include "graph.h"

enum sumac_asset_status sumac_asset_status_of(const sumac_assets *cache, sumac_asset asset) {
    const struct asset *found = asset_of(cache, asset);
    if (!found) return SUMAC_ASSET_GONE;
    if (found->state == ASSET_FAILED) return SUMAC_ASSET_FAILED;
    return found->state == ASSET_READY ? SUMAC_ASSET_READY : SUMAC_ASSET_LOADING;
}

void *sumac_asset_data(const sumac_assets *cache, sumac_asset asset) {
    const struct asset *found = asset_of(cache, asset);
    return found && found->state == ASSET_READY ? found->load->data : NULL;
}

const char *sumac_asset_key(const sumac_assets *cache, sumac_asset asset) {
    const struct asset *found = asset_of(cache, asset);
    return found ? found->key : NULL;
}

const char *sumac_asset_bundle(const sumac_assets *cache, sumac_asset asset) {
    const struct asset *found = asset_of(cache, asset);
    return found ? found->bundle->name : NULL;
}

const char *sumac_asset_error(const sumac_assets *cache, sumac_asset asset) {
    const struct asset *found = asset_of(cache, asset);
    if (!asset.serial) return "no asset: the request was refused, or memory ran out";
    if (!found) return "the asset has been released";
    if (found->state != ASSET_FAILED) return NULL;
    return asset_error(found);
}

size_t sumac_assets_list(const sumac_assets *cache, sumac_asset *assets, size_t capacity) {
    if (!cache) return 0;
    for (size_t slot = 0, count = 0; slot < cache->slot_count && count < capacity; slot++)
        if (cache->slots[slot].asset) assets[count++] = cache->slots[slot].asset->handle;
    return cache->asset_count;
}

/* Returns the nearest holder of `start`, direct or not, that is kept for a reason of its own. That
 * may be `start` itself, which is also returned if there is no such asset. Afterwards `came_from`
 * leads from `start` to the result. */
static struct asset *find_root(sumac_assets *cache, struct asset *start) {
    struct asset *root = NULL;
    struct link queue = EMPTY_LIST(queue);
    cache->walk++;
    asset_visit(cache, start);
    start->came_from = NULL;
    list_append(&queue, &start->in_walk);
    for (struct link *at; (at = list_pop(&queue));) {
        struct asset *asset = ITEM_OF(at, struct asset, in_walk);
        if (!root && asset_own_reason(cache, asset) != SUMAC_ASSET_UNUSED) root = asset;
        if (root) continue;
        EACH_LINK(edge, &asset->holders) {
            struct asset *holder = HOLDER_EDGE(edge)->holder;
            if (!asset_visit(cache, holder)) continue;
            holder->came_from = asset;
            list_append(&queue, &holder->in_walk);
        }
    }
    for (struct asset *asset = root, *reversed = NULL, *next; asset; asset = next) {
        next = asset->came_from;
        asset->came_from = reversed;
        reversed = asset;
    }
    return root ? root : start;
}

enum sumac_asset_reason sumac_asset_why(sumac_assets *cache, sumac_asset asset, sumac_asset *chain,
                                        size_t *length) {
    size_t capacity = length ? *length : 0, count = 0;
    enum sumac_asset_reason reason = SUMAC_ASSET_NOT_LOADED;
    if (cache_enter(cache, __func__)) {
        struct asset *step = asset_of(cache, asset);
        if (step) reason = asset_own_reason(cache, find_root(cache, step));
        for (; step; step = step->came_from, count++)
            if (count < capacity) chain[count] = step->handle;
        cache_leave(cache);
    }
    if (length) *length = count;
    return reason;
}

static void print_name(const struct asset *asset, FILE *stream) {
    print_escaped(asset->key, stream);
    if (!*asset->bundle->name) return;
    fputs(" (", stream);
    print_escaped(asset->bundle->name, stream);
    fputc(')', stream);
}

static void print_why(sumac_assets *cache, struct asset *asset, FILE *stream) {
    static const char *const reasons[] = {
        [SUMAC_ASSET_UNUSED] = "unused, and freed at the end of the frame",
        [SUMAC_ASSET_CURRENT_SCENE] = "the current scene",
        [SUMAC_ASSET_PERSISTENT] = "persistent",
        [SUMAC_ASSET_PRELOADED] = "preloaded, and not taken yet",
        [SUMAC_ASSET_OLD_SCENE] = "an old scene without auto-release",
    };
    struct asset *root = find_root(cache, asset);
    for (; asset; asset = asset->came_from) {
        print_name(asset, stream);
        fputs(asset->came_from ? " <- " : ": ", stream);
    }
    if (root->takes)
        fprintf(stream, "taken by the game %zu time%s\n", root->takes, root->takes == 1 ? "" : "s");
    else
        fprintf(stream, "%s\n", reasons[asset_own_reason(cache, root)]);
}

void sumac_asset_print_why(sumac_assets *cache, sumac_asset asset, FILE *stream) {
    if (!cache_enter(cache, __func__)) return;
    struct asset *found = asset_of(cache, asset);
    if (found)
        print_why(cache, found, stream);
    else
        fputs("the asset is not loaded\n", stream);
    cache_leave(cache);
}
