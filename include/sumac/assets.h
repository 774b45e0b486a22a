/* An asset cache: loading by key, dependencies, bundles and scenes.
 *
 * A cache belongs to the thread that created it, whose sumac_end_frame updates it. Only that thread
 * may call it, except that any thread may call sumac_asset_release, and may read status and data
 * while the owner is not calling the cache. Callbacks must return normally.
 *
 * The cache and its assets are in the default heap, whichever one the thread has set, and loaders
 * start with the default heap set. */
#ifndef SUMAC_ASSETS_H
#define SUMAC_ASSETS_H

#include <stdio.h>
#include <sumac/engine_base.h>

SUMAC_BEGIN_C

typedef struct sumac_assets sumac_assets;

/* A handle. It never dangles: once its asset has been freed it reads as gone, as all zeros does,
 * and every call accepts it. Two handles are to the same asset if their serials are equal. */
typedef struct sumac_asset {
    uint64_t serial;
    uint32_t slot;
} sumac_asset;

enum sumac_asset_status {
    SUMAC_ASSET_GONE,
    SUMAC_ASSET_LOADING,
    SUMAC_ASSET_READY,
    SUMAC_ASSET_FAILED,
};

/* `reader_threads` serve asynchronous loads. With none, those are read during the update, in an
 * order that repeats from run to run. NULL if memory is exhausted. */
SUMAC_API sumac_assets *sumac_assets_create(unsigned reader_threads);

/* Releases everything, waits for the reads under way, and calls the pending completions. */
SUMAC_API void sumac_assets_destroy(sumac_assets *cache);

/* Finishes asynchronous loads, calls their completions and frees the assets that nothing uses.
 * sumac_end_frame does this, so call it only on a thread that does not end frames. */
SUMAC_API void sumac_assets_update(sumac_assets *cache);

/* Loaders */

/* One run of a loader. It is valid during the callback that it is passed to. */
typedef struct sumac_load sumac_load;

/* Any step may be NULL. Later releases add fields only at the end. */
struct sumac_loader {
    /* On any thread: reads and decodes, and names the dependencies. It must not call the cache. */
    void (*read)(sumac_load *load, void *context);

    /* On the cache's thread, once the dependencies are ready. In a cycle, one of them is not yet:
     * keep its handle. This is the place for an upload to the GPU. */
    void (*finish)(sumac_load *load, void *context);

    /* On the cache's thread, for any data that is not NULL, even that of a load which failed or was
     * cancelled before `finish`. An asset is unloaded before its dependencies. */
    void (*unload)(void *data, void *context);

    void *context;
};

/* A key is loaded by the loader with the longest suffix that it ends in; "" matches every key. Pass
 * sizeof *loader. False if the suffix is taken or memory is exhausted. */
SUMAC_API bool sumac_assets_add_loader(sumac_assets *cache, const char *suffix,
                                       const struct sumac_loader *loader, size_t size);

SUMAC_API const char *sumac_load_key(const sumac_load *load);
SUMAC_API const char *sumac_load_location(const sumac_load *load); /* of the key's bundle */
SUMAC_API void sumac_load_set_data(sumac_load *load, void *data);
SUMAC_API void *sumac_load_data(const sumac_load *load);

/* The load fails when the step returns. The first error is the one that is kept. */
SUMAC_API void sumac_load_fail(sumac_load *load, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Names a dependency, which this asset will hold and without which it fails. A NULL bundle is the
 * asset's own. `read` only notes it; `finish` loads it at once. Returns its index, from 0. */
SUMAC_API size_t sumac_load_require(sumac_load *load, const char *bundle, const char *key);

/* In `finish`: the dependency with this index. Do not release it. */
SUMAC_API sumac_asset sumac_load_dependency(const sumac_load *load, size_t index);

/* Taking and releasing. A NULL bundle is the one named "", which every cache starts with. */

/* Loading takes the asset, which adds one to its use count, so release the handle even if the load
 * failed. Requests for one key share one asset. After a failure, the next request tries again. */
SUMAC_API sumac_asset sumac_asset_load(sumac_assets *cache, const char *bundle, const char *key);

/* `done`, which may be NULL, is called once, in an update, when the asset is ready, has failed or
 * is gone. If there is no memory to record the request, the handle is gone and it is not called. */
typedef void sumac_loaded_fn(sumac_assets *cache, sumac_asset asset, void *context);
SUMAC_API sumac_asset sumac_asset_load_async(sumac_assets *cache, const char *bundle,
                                             const char *key, sumac_loaded_fn *done, void *context);

/* Loads asynchronously without taking: do not release the handle. The cache keeps the asset until
 * it, or an asset that requires it, is next taken, or until sumac_assets_release_unused. */
SUMAC_API sumac_asset sumac_asset_preload(sumac_assets *cache, const char *bundle, const char *key);

/* Completes a load now. */
SUMAC_API enum sumac_asset_status sumac_asset_wait(sumac_assets *cache, sumac_asset asset);

/* The asset if it is in the cache, without loading or taking it. */
SUMAC_API sumac_asset sumac_asset_find(sumac_assets *cache, const char *bundle, const char *key);

/* An asset that nothing uses any more is freed by the next update, unless it is taken again. */
SUMAC_API bool sumac_asset_retain(sumac_assets *cache, sumac_asset asset);
SUMAC_API void sumac_asset_release(sumac_assets *cache, sumac_asset asset);

/* Makes one asset hold another, as when a scene picks something up while it runs. Adding it twice
 * is the same as once. False if either is gone or has failed, or memory is exhausted. */
SUMAC_API bool sumac_asset_add_dependency(sumac_assets *cache, sumac_asset holder,
                                          sumac_asset dependency);
SUMAC_API void sumac_asset_remove_dependency(sumac_assets *cache, sumac_asset holder,
                                             sumac_asset dependency);

/* A persistent asset stays until it is released by force or by sumac_assets_release_all. */
SUMAC_API void sumac_asset_set_persistent(sumac_assets *cache, sumac_asset asset, bool persistent);

/* These free at once. The first two do so whoever holds the assets, and dependencies that are left
 * unused follow at the next update. Each returns how many assets it freed. */
SUMAC_API size_t sumac_asset_force_release(sumac_assets *cache, sumac_asset asset);
SUMAC_API size_t sumac_assets_release_all(sumac_assets *cache);

/* Frees what is not taken, persistent, the current scene or a dependency of those. */
SUMAC_API size_t sumac_assets_release_unused(sumac_assets *cache);

/* Bundles: named groups of keys */

/* `location`, such as a directory, is copied and given to loaders. Adding a bundle again changes
 * its location. False if memory is exhausted. */
SUMAC_API bool sumac_bundle_add(sumac_assets *cache, const char *bundle, const char *location);

/* Later requests fail. The bundle's assets stay, and are shared again if it is added again. */
SUMAC_API void sumac_bundle_remove(sumac_assets *cache, const char *bundle);

/* These do for one bundle, even a removed one, what sumac_assets_release_* do for the cache. */
SUMAC_API size_t sumac_bundle_release_all(sumac_assets *cache, const char *bundle);
SUMAC_API size_t sumac_bundle_release_unused(sumac_assets *cache, const char *bundle);

/* Scenes: a scene is an asset whose dependencies are its contents */

/* Completes the scene's load and has the cache hold it in place of the old scene. If the old one
 * was entered with `auto_release`, the next update frees what only it used; otherwise the cache
 * keeps it like a preloaded asset. An all-zero handle leaves the old scene for none. False, with
 * nothing changed, if the new scene has failed or is gone. */
SUMAC_API bool sumac_scene_switch(sumac_assets *cache, sumac_asset scene, bool auto_release);
SUMAC_API sumac_asset sumac_scene_current(const sumac_assets *cache);

/* Queries. Strings are valid until the asset is freed. */

SUMAC_API enum sumac_asset_status sumac_asset_status_of(const sumac_assets *cache,
                                                        sumac_asset asset);
SUMAC_API void *sumac_asset_data(const sumac_assets *cache, sumac_asset asset); /* if ready */
SUMAC_API const char *sumac_asset_key(const sumac_assets *cache, sumac_asset asset);
SUMAC_API const char *sumac_asset_bundle(const sumac_assets *cache, sumac_asset asset);

/* Why there is no data; NULL if the asset is ready or loading. */
SUMAC_API const char *sumac_asset_error(const sumac_assets *cache, sumac_asset asset);

/* Copies up to `capacity` handles and returns how many assets there are. */
SUMAC_API size_t sumac_assets_list(const sumac_assets *cache, sumac_asset *assets, size_t capacity);

enum sumac_asset_reason {
    SUMAC_ASSET_NOT_LOADED,
    SUMAC_ASSET_UNUSED, /* the next update frees it */
    SUMAC_ASSET_TAKEN,
    SUMAC_ASSET_CURRENT_SCENE,
    SUMAC_ASSET_PERSISTENT,
    SUMAC_ASSET_PRELOADED,
    SUMAC_ASSET_OLD_SCENE, /* left without auto-release */
};

/* Why an asset is still loaded. The chain goes from it, through the fewest holders, to the asset
 * that the reason is about. `*length` is the chain's capacity before the call and its whole length
 * after; `length` may be NULL. */
SUMAC_API enum sumac_asset_reason sumac_asset_why(sumac_assets *cache, sumac_asset asset,
                                                  sumac_asset *chain, size_t *length);
SUMAC_API void sumac_asset_print_why(sumac_assets *cache, sumac_asset asset, FILE *stream);

SUMAC_END_C

#endif
