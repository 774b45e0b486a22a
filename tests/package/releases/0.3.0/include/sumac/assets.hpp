/* The asset cache in C++17, with typed loaders and handles. <sumac/assets.h> has the rules on
 * threads and on what frees an asset. No handle may outlive its cache.
 *
 *     sumac::AssetCache cache(2);
 *     cache.add_loader<Texture>(".png", [](sumac::AssetLoad &load) {
 *         return std::make_unique<Texture>(load.key());
 *     });
 *     sumac::Asset<Texture> bark = cache.load<Texture>("bark.png");
 *
 * When memory runs out, a load fails. The other calls throw std::bad_alloc, or abort if exceptions
 * are off. */
#ifndef SUMAC_ASSETS_HPP
#define SUMAC_ASSETS_HPP

#include <sumac/assets.h>
#include <sumac/engine_base.hpp>
#include <sumac/heaps.hpp>

#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <utility>

namespace sumac {

namespace detail {

/* What a cache keeps must not be destroyed with a heap that the thread has set. The game's
 * functions are copied inside this scope, and not moved, because their captures may be in that
 * heap. */
struct DefaultHeapScope {
#ifndef SUMAC_DISABLE
    HeapScope scope{nullptr};
#endif
};

} // namespace detail

class AssetCache;

/* A handle that has not taken its asset, such as a handle to a dependency. It converts to true
 * while the asset is ready. If the asset's loader makes another type than T, it reads as failed. */
template <class T>
class AssetView {
public:
    AssetView() noexcept = default;
    AssetView(AssetCache &cache, sumac_asset asset) noexcept;

    /* The data. It is null unless the asset is ready and its loader makes a T. */
    T *get() const noexcept {
        return is_other_type_ ? nullptr : static_cast<T *>(sumac_asset_data(cache_, asset_));
    }
    T *operator->() const noexcept {
        return get();
    }
    T &operator*() const noexcept {
        return *get();
    }
    explicit operator bool() const noexcept {
        return get() != nullptr;
    }

    sumac_asset_status status() const noexcept {
        return is_other_type_ ? SUMAC_ASSET_FAILED : sumac_asset_status_of(cache_, asset_);
    }
    /* Says why there is no data. It is null if the asset is ready or loading. */
    const char *error() const noexcept {
        return is_other_type_ ? "its loader makes another type" : sumac_asset_error(cache_, asset_);
    }
    /* Completes the load now. */
    sumac_asset_status wait() const noexcept {
        if (cache_) sumac_asset_wait(cache_, asset_);
        return status();
    }
    /* For the C functions. */
    sumac_asset handle() const noexcept {
        return asset_;
    }

protected:
    sumac_assets *cache_ = nullptr;
    sumac_asset asset_ = {};
    bool is_other_type_ = false;
};

/* A handle that has taken its asset, and releases it when it is destroyed or reset. Any thread may
 * move or destroy the handle, but only the cache's thread may copy it. */
template <class T>
class Asset : public AssetView<T> {
public:
    Asset() noexcept = default;
    explicit Asset(const AssetView<T> &view) noexcept : AssetView<T>(view) {
        if (this->cache_) sumac_asset_retain(this->cache_, this->asset_);
    }
    Asset(const Asset &other) noexcept : Asset(static_cast<const AssetView<T> &>(other)) {}
    Asset(Asset &&other) noexcept : AssetView<T>(std::exchange(other.view(), {})) {}
    ~Asset() {
        sumac_asset_release(this->cache_, this->asset_);
    }
    Asset &operator=(Asset other) noexcept {
        std::swap(view(), other.view());
        return *this;
    }

    /* Takes over a use count that the caller already has. */
    static Asset adopt(const AssetView<T> &taken) noexcept {
        Asset asset;
        asset.view() = taken;
        return asset;
    }
    void reset() noexcept {
        *this = Asset();
    }

private:
    AssetView<T> &view() noexcept {
        return *this;
    }
};

/* One run of a loader, valid during the step that it is passed to. Each method is the sumac_load_
 * function of the same name. */
class AssetLoad {
public:
    AssetLoad(AssetCache &cache, sumac_load *load) noexcept : cache_(cache), load_(load) {}

    const char *key() const noexcept {
        return sumac_load_key(load_);
    }
    const char *location() const noexcept {
        return sumac_load_location(load_);
    }
    void fail(const std::string &why) noexcept {
        sumac_load_fail(load_, "%s", why.c_str());
    }
    size_t require(const std::string &key, const char *bundle = nullptr) noexcept {
        return sumac_load_require(load_, bundle, key.c_str());
    }
    template <class T>
    AssetView<T> dependency(size_t index) const noexcept {
        return {cache_, sumac_load_dependency(load_, index)};
    }

private:
    AssetCache &cache_;
    sumac_load *load_;
};

/* Owns a cache: see sumac_assets_create. Its methods are the C functions of similar names, and a
 * null bundle means the bundle named "". */
class AssetCache {
public:
    explicit AssetCache(unsigned reader_threads = 0) : cache_(sumac_assets_create(reader_threads)) {
        detail::require_memory(cache_);
    }
    ~AssetCache() {
        sumac_assets_destroy(cache_);
    }
    AssetCache(const AssetCache &) = delete;
    AssetCache &operator=(const AssetCache &) = delete;

    /* For the C functions. */
    sumac_assets *get() const noexcept {
        return cache_;
    }

    /* Adds a loader that makes a T. `read` and `finish` are the steps of sumac_loader, and
     * unloading deletes the T. The load fails if a step throws, or if `read` returns null. Returns
     * false if the suffix already has a loader. */
    template <class T>
    bool add_loader(const std::string &suffix,
                    const std::function<std::unique_ptr<T>(AssetLoad &)> &read,
                    const std::function<void(T &, AssetLoad &)> &finish = nullptr) {
        [[maybe_unused]] detail::DefaultHeapScope lasting;
        std::list<Loader> added(1);
        Loader &loader = added.front() = {this, suffix, detail::type_name<T>(), nullptr, nullptr};
        loader.read = [read](sumac_load *load, AssetLoad &typed) {
            sumac_load_set_data(load, read(typed).release());
            if (!sumac_load_data(load)) sumac_load_fail(load, "its loader gave nothing");
        };
        if (finish)
            loader.finish = [finish](sumac_load *load, AssetLoad &typed) {
                finish(*static_cast<T *>(sumac_load_data(load)), typed);
            };
        sumac_loader steps = {};
        steps.read = run<&Loader::read>;
        steps.finish = run<&Loader::finish>;
        steps.unload = [](void *data, void *) { delete static_cast<T *>(data); };
        steps.context = &loader;
        if (!sumac_assets_add_loader(cache_, suffix.c_str(), &steps, sizeof steps)) return false;
        loaders_.splice(loaders_.end(), added);
        return true;
    }

    void add_bundle(const std::string &bundle, const std::string &location) {
        detail::require_memory(sumac_bundle_add(cache_, bundle.c_str(), location.c_str()));
    }

    template <class T>
    Asset<T> load(const std::string &key, const char *bundle = nullptr) noexcept {
        return Asset<T>::adopt({*this, sumac_asset_load(cache_, bundle, key.c_str())});
    }

    /* `done` is called once, in an update, and must not throw. */
    template <class T>
    Asset<T> load_async(const std::string &key, const char *bundle = nullptr,
                        const std::function<void(AssetView<T>)> &done = nullptr) {
        [[maybe_unused]] detail::DefaultHeapScope lasting;
        using Completion = std::function<void(sumac_asset)>;
        std::unique_ptr<Completion> completion;
        if (done)
            completion = std::make_unique<Completion>([this, done](sumac_asset asset) {
                done({*this, asset});
            });
        sumac_loaded_fn *call = [](sumac_assets *, sumac_asset asset, void *context) noexcept {
            (*std::unique_ptr<Completion>(static_cast<Completion *>(context)))(asset);
        };
        sumac_asset asset = sumac_asset_load_async(cache_, bundle, key.c_str(),
                                                   completion ? call : nullptr, completion.get());
        if (asset.serial) (void)completion.release();
        return Asset<T>::adopt({*this, asset});
    }

    template <class T>
    AssetView<T> preload(const std::string &key, const char *bundle = nullptr) noexcept {
        return {*this, sumac_asset_preload(cache_, bundle, key.c_str())};
    }

    template <class T>
    bool switch_scene(const AssetView<T> &scene, bool auto_release = true) noexcept {
        return sumac_scene_switch(cache_, scene.handle(), auto_release);
    }

private:
    template <class T>
    friend class AssetView;

    using Step = std::function<void(sumac_load *, AssetLoad &)>;
    struct Loader {
        AssetCache *cache;
        std::string suffix;
        std::string_view type;
        Step read, finish;
    };

    template <Step Loader::*step>
    static void run(sumac_load *load, void *context) {
        const Loader &loader = *static_cast<Loader *>(context);
        AssetLoad typed(*loader.cache, load);
        if (!(loader.*step)) return;
#ifdef __cpp_exceptions
        try {
            (loader.*step)(load, typed);
        } catch (const std::exception &error) {
            sumac_load_fail(load, "%s", error.what());
        } catch (...) {
            sumac_load_fail(load, "its loader threw an exception");
        }
#else
        (loader.*step)(load, typed);
#endif
    }

    /* Whether the asset's loader makes another type. Loaders that were added in C are not known. */
    bool makes_other_than(sumac_asset asset, std::string_view type) const noexcept {
        const char *found = sumac_asset_key(cache_, asset);
        std::string_view key = found ? found : "";
        const Loader *best = nullptr;
        for (const Loader &loader : loaders_) {
            size_t length = loader.suffix.size();
            if (length <= key.size() && key.substr(key.size() - length) == loader.suffix &&
                (!best || length > best->suffix.size()))
                best = &loader;
        }
        return found && best && best->type != type;
    }

    sumac_assets *cache_;
    std::list<Loader> loaders_;
};

template <class T>
AssetView<T>::AssetView(AssetCache &cache, sumac_asset asset) noexcept
    : cache_(cache.get()), asset_(asset),
      is_other_type_(cache.makes_other_than(asset, detail::type_name<std::remove_const_t<T>>())) {}

} // namespace sumac

#endif
