/* An asset cache, for whatever is loaded by name and shared. It has dependencies, asynchronous
 * loads, bundles and scenes. <sumac/assets.hpp> has the C++ classes.
 *
 * To take an asset is to add 1 to its use count, and sumac_asset_release undoes that. An asset
 * holds its dependencies. The cache is updated by sumac_end_frame, which frees what has fallen out
 * of use:
 *
 *     An asset that is...                          update   release_unused   release_all
 *     taken, persistent or the current scene       stays    stays            freed
 *     preloaded, or an old scene that was kept     stays    freed            freed
 *     a dependency of an asset that stays          stays    stays            freed
 *     none of those, even in a cycle               freed    freed            freed
 *
 * A cache belongs to the thread that created it, which must also destroy it. Only that thread may
 * call the cache, with two exceptions. Any thread may call sumac_asset_release. Any thread may also
 * read an asset's status and data while the owner is not calling the cache. A forked child must not
 * use a cache that has started threads.
 *
 * Callbacks may allocate, release and load, except that a loader's `read` must not call the cache.
 * They must not throw or longjmp. Nothing recurses over the dependencies, so a chain may be a
 * million deep. A call from the wrong thread or callback is refused with a message, and so is
 * releasing an asset that is not taken. At the level `full` these follow the option on_error.
 *
 * The cache and its assets are in the default heap, whichever heap the thread has set, and loaders
 * start with the default heap set. A loader may give its asset a heap of its own, and destroy that
 * heap in `unload`. A loader runs under the tag of the thread that asked for the asset.
 *
 * In a dump, an asset appears at the line that asked for it, and a dependency appears at the line
 * that asked for its first holder. The cache's own tables are in no dump. */
#ifndef SUMAC_ASSETS_H
#define SUMAC_ASSETS_H

#include <stdio.h>
#include <sumac/engine_base.h>

SUMAC_BEGIN_C

/* An asset cache. */
typedef struct sumac_assets sumac_assets;

/* A handle to an asset. Keep handles, and not pointers to data, because a handle never dangles:
 * once its asset has been freed, every call accepts it and it reads as gone. A handle of all zeros
 * reads as gone too. Two handles are to the same asset if their serials are equal. */
typedef struct sumac_asset {
    uint64_t serial;
    uint32_t slot;
} sumac_asset;

/* Only an asset that is ready has data. sumac_asset_error says why one has failed or is gone. */
enum sumac_asset_status {
    SUMAC_ASSET_GONE,
    SUMAC_ASSET_LOADING,
    SUMAC_ASSET_READY,
    SUMAC_ASSET_FAILED,
};

/* Creates a cache, or returns NULL if memory is exhausted. Up to 64 `reader_threads` serve
 * asynchronous loads, and start with the first of those. With no reader threads, such loads are
 * read during the update, in an order that repeats from run to run. */
SUMAC_API sumac_assets *sumac_assets_create(unsigned reader_threads);

/* Frees every asset, waits for the reads that are under way, calls the pending completions and
 * frees the cache. It must not be called from one of the cache's callbacks. */
SUMAC_API void sumac_assets_destroy(sumac_assets *cache);

/* Finishes asynchronous loads, calls their completions and frees the assets that nothing uses.
 * sumac_end_frame does this, so call it only on a thread that does not end frames. */
SUMAC_API void sumac_assets_update(sumac_assets *cache);

/* Loaders */

/* One run of a loader. It is valid during the callback that it is passed to. */
typedef struct sumac_load sumac_load;

/* The steps that load and unload one type of asset. Any step may be NULL. Later releases add fields
 * only at the end. */
struct sumac_loader {
    /* Reads and decodes the asset, and names its dependencies with sumac_load_require. It runs on
     * any thread, and must not call the cache. */
    void (*read)(sumac_load *load, void *context);

    /* Runs on the cache's thread once the dependencies are ready, so this is the place for an
     * upload to the GPU. In a cycle, one dependency is not ready yet and its data is NULL, so keep
     * its handle for later. */
    void (*finish)(sumac_load *load, void *context);

    /* Frees the data, on the cache's thread. It is called for any data that is not NULL, even if
     * the load failed or was cancelled before `finish`. An asset is unloaded before its
     * dependencies. */
    void (*unload)(void *data, void *context);

    void *context;
};

/* Adds a copy of `loader` for the keys that end in `suffix`. The longest matching suffix chooses a
 * key's loader, and "" matches every key. Pass sizeof *loader. Returns false if the suffix already
 * has a loader, or if memory is exhausted. */
SUMAC_API bool sumac_assets_add_loader(sumac_assets *cache, const char *suffix,
                                       const struct sumac_loader *loader, size_t size);

/* The key that is being loaded, and the location of that key's bundle. */
SUMAC_API const char *sumac_load_key(const sumac_load *load);
SUMAC_API const char *sumac_load_location(const sumac_load *load);

/* These set and get the asset's data, which `unload` and sumac_asset_data are later given. */
SUMAC_API void sumac_load_set_data(sumac_load *load, void *data);
SUMAC_API void *sumac_load_data(const sumac_load *load);

/* Makes the load fail when the current step returns, with a message in printf's format. If it is
 * called again, the first message is kept.
 *
 * Every asset that requires this one fails too, with "needs KEY: ...". Each failed asset unloads
 * its data and releases its dependencies. */
SUMAC_API void sumac_load_fail(sumac_load *load, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Names a dependency, which this asset will hold and without which it fails. A NULL bundle means
 * this asset's own bundle. In `read` the dependency is only noted, and in `finish` it is loaded at
 * once. Returns the dependency's index, counting from 0. */
SUMAC_API size_t sumac_load_require(sumac_load *load, const char *bundle, const char *key);

/* Returns the dependency with this index, for use in `finish`. Do not release it. */
SUMAC_API sumac_asset sumac_load_dependency(const sumac_load *load, size_t index);

/* Taking and releasing. A NULL bundle is the one named "", which every cache starts with. */

/* Loads an asset and its dependencies before it returns. It takes the asset, so release the handle
 * even if the load failed. Requests for one key share one asset, even while it is loading. After a
 * failure, the next request tries again. */
SUMAC_API sumac_asset sumac_asset_load(sumac_assets *cache, const char *bundle, const char *key);

/* A completion. It is called once, in an update, when the asset is ready, has failed or is gone. */
typedef void sumac_loaded_fn(sumac_assets *cache, sumac_asset asset, void *context);

/* Like sumac_asset_load, but the load completes in a later update or in sumac_asset_wait. `done`
 * may be NULL. Releasing an unfinished load cancels it. If there is no memory to record the
 * request, the handle reads as gone and `done` is not called. */
SUMAC_API sumac_asset sumac_asset_load_async(sumac_assets *cache, const char *bundle,
                                             const char *key, sumac_loaded_fn *done, void *context);

/* Starts an asynchronous load without taking the asset, so do not release the handle. The cache
 * keeps the asset until it is next taken, directly or as a dependency, or until
 * sumac_assets_release_unused. */
SUMAC_API sumac_asset sumac_asset_preload(sumac_assets *cache, const char *bundle, const char *key);

/* Completes the asset's load now, and returns its status. */
SUMAC_API enum sumac_asset_status sumac_asset_wait(sumac_assets *cache, sumac_asset asset);

/* Returns the asset if it is in the cache, or else a handle that reads as gone. It neither loads
 * nor takes the asset. */
SUMAC_API sumac_asset sumac_asset_find(sumac_assets *cache, const char *bundle, const char *key);

/* Takes the asset once more. Returns false if the asset is gone. */
SUMAC_API bool sumac_asset_retain(sumac_assets *cache, sumac_asset asset);

/* Undoes one load or retain, on any thread. An asset that nothing uses any more is freed by the
 * next update, unless it is taken again first. */
SUMAC_API void sumac_asset_release(sumac_assets *cache, sumac_asset asset);

/* Makes `holder` hold `dependency`, as when a scene picks something up while it runs. Adding a
 * dependency twice is the same as adding it once. Returns false if either asset is gone or has
 * failed, or if memory is exhausted. */
SUMAC_API bool sumac_asset_add_dependency(sumac_assets *cache, sumac_asset holder,
                                          sumac_asset dependency);

/* Undoes sumac_asset_add_dependency. It does not remove a dependency that a loader named. */
SUMAC_API void sumac_asset_remove_dependency(sumac_assets *cache, sumac_asset holder,
                                             sumac_asset dependency);

/* A persistent asset stays loaded without being taken, until it is released by force or by
 * sumac_assets_release_all. */
SUMAC_API void sumac_asset_set_persistent(sumac_assets *cache, sumac_asset asset, bool persistent);

/* These free one asset, or all assets, at once, even if they are taken or held. Dependencies that
 * are left unused follow at the next update. Each call returns how many assets it freed. */
SUMAC_API size_t sumac_asset_force_release(sumac_assets *cache, sumac_asset asset);
SUMAC_API size_t sumac_assets_release_all(sumac_assets *cache);

/* Frees at once every asset that is not taken, persistent, the current scene or a dependency of
 * those. Returns how many it freed. A low-memory callback may call this on the cache's thread. If
 * that callback interrupted the cache, the result is 0 and the next update does the work. */
SUMAC_API size_t sumac_assets_release_unused(sumac_assets *cache);

/* Bundles: named groups of keys */

/* Adds a bundle. `location`, such as a directory, is copied and given to the bundle's loaders.
 * Adding a bundle again changes its location. Returns false if memory is exhausted. */
SUMAC_API bool sumac_bundle_add(sumac_assets *cache, const char *bundle, const char *location);

/* Makes later requests for the bundle fail. It frees nothing: the bundle's assets stay, and can be
 * requested again if the bundle is added again. */
SUMAC_API void sumac_bundle_remove(sumac_assets *cache, const char *bundle);

/* These are sumac_assets_release_all and sumac_assets_release_unused for one bundle, which may have
 * been removed. */
SUMAC_API size_t sumac_bundle_release_all(sumac_assets *cache, const char *bundle);
SUMAC_API size_t sumac_bundle_release_unused(sumac_assets *cache, const char *bundle);

/* Scenes: a scene is an asset whose dependencies are its contents */

/* Completes the load of `scene`, and has the cache hold it in place of the old scene. The new scene
 * is loaded first, so what the two share is not reloaded. A handle of all zeros leaves the old
 * scene for no scene. Returns false, with nothing changed, if `scene` has failed or is gone.
 *
 * `auto_release` says what happens when `scene` is left in its turn. If it is true, the next update
 * frees whatever only that scene used. Otherwise the cache keeps the scene like a preloaded
 * asset. */
SUMAC_API bool sumac_scene_switch(sumac_assets *cache, sumac_asset scene, bool auto_release);

/* The current scene, or a handle that reads as gone. Pass it to sumac_asset_add_dependency to tie
 * an asset that was loaded later to the scene. */
SUMAC_API sumac_asset sumac_scene_current(const sumac_assets *cache);

/* Queries. Strings are valid until the asset is freed. */

/* The asset's status now. This does not wait for a load. */
SUMAC_API enum sumac_asset_status sumac_asset_status_of(const sumac_assets *cache,
                                                        sumac_asset asset);

/* The data that the asset's loader set, or NULL unless the asset is ready. */
SUMAC_API void *sumac_asset_data(const sumac_assets *cache, sumac_asset asset);

/* The asset's key and the name of its bundle, or NULL if the asset is gone. */
SUMAC_API const char *sumac_asset_key(const sumac_assets *cache, sumac_asset asset);
SUMAC_API const char *sumac_asset_bundle(const sumac_assets *cache, sumac_asset asset);

/* Says why the asset has failed or is gone. It is NULL if the asset is ready or loading. */
SUMAC_API const char *sumac_asset_error(const sumac_assets *cache, sumac_asset asset);

/* Copies up to `capacity` handles to `assets`, and returns how many assets the cache has. */
SUMAC_API size_t sumac_assets_list(const sumac_assets *cache, sumac_asset *assets, size_t capacity);

/* Why an asset is in the cache. */
enum sumac_asset_reason {
    SUMAC_ASSET_NOT_LOADED,
    SUMAC_ASSET_UNUSED, /* the next update frees it */
    SUMAC_ASSET_TAKEN,
    SUMAC_ASSET_CURRENT_SCENE,
    SUMAC_ASSET_PERSISTENT,
    SUMAC_ASSET_PRELOADED,
    SUMAC_ASSET_OLD_SCENE, /* a former scene that had no auto_release */
};

/* Says why an asset is still loaded. `chain` gets the shortest path from the asset, through its
 * holders, to the asset that the reason is about. `*length` is the capacity of `chain` before the
 * call, and the path's whole length afterwards. `length` may be NULL. */
SUMAC_API enum sumac_asset_reason sumac_asset_why(sumac_assets *cache, sumac_asset asset,
                                                  sumac_asset *chain, size_t *length);

/* Prints that path and reason on one line, such as:
 *
 *     bark.png (forest) <- thicket.level (forest): the current scene
 */
SUMAC_API void sumac_asset_print_why(sumac_assets *cache, sumac_asset asset, FILE *stream);

SUMAC_END_C

#endif
