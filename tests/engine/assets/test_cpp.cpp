// <sumac/assets.hpp>.
#include "kit/require.h"

#include <sumac/assets.hpp>
#include <sumac/router.h>

#include <atomic>
#include <stdexcept>
#include <thread>

namespace {

std::atomic<int> textures;

struct Texture {
    explicit Texture(std::string from) : path(std::move(from)) {
        textures++;
    }
    ~Texture() {
        textures--;
    }
    std::string path;
};

struct Material {
    sumac::AssetView<const Texture> texture;
};

void add_loaders(sumac::AssetCache &cache) {
    auto read_texture = [](sumac::AssetLoad &load) {
        std::string key = load.key();
        if (key == "thrown.png") throw std::runtime_error("bad header");
        if (key == "failed.png") load.fail("100% wrong");
        return key == "empty.png" ? nullptr : std::make_unique<Texture>(load.location() + key);
    };
    MUST(cache.add_loader<Texture>(".png", read_texture));
    MUST(!cache.add_loader<Texture>(".png", read_texture));
    cache.add_loader<Material>(
        ".material",
        [](sumac::AssetLoad &load) {
            load.require("bark.png");
            return std::make_unique<Material>();
        },
        [](Material &material, sumac::AssetLoad &load) {
            material.texture = load.dependency<const Texture>(0);
        });
    cache.add_bundle("forest", "data/");
}

void handles_keep_assets(sumac::AssetCache &cache) {
    auto first = cache.load<Material>("oak.material", "forest"), second = first;
    sumac::AssetView<const Texture> bark = first->texture;
    MUST(bark->path == "data/bark.png");
    first.reset();
    sumac_end_frame(0);
    MUST(second && bark);
    sumac::Asset<const Texture> kept(bark);
    std::thread([gone = std::move(second)] {}).join();
    sumac_end_frame(0);
    MUST(kept && textures == 1);
    kept = {};
    sumac_end_frame(0);
    MUST(!bark && bark.status() == SUMAC_ASSET_GONE && textures == 0);
}

void failures_say_why(sumac::AssetCache &cache) {
    auto error_of = [&](const char *key) { return std::string(cache.load<Texture>(key).error()); };
    MUST(error_of("thrown.png") == "bad header" && error_of("failed.png") == "100% wrong");
    MUST(error_of("empty.png") == "its loader gave nothing");
    MUST(error_of("oak.material") == "its loader makes another type");
    MUST(!cache.load<Texture>("oak.material") && !sumac::Asset<Texture>());
}

void loads_complete_later(sumac::AssetCache &cache) {
    int done = 0;
    auto sky = cache.load_async<Texture>("sky.png", nullptr, [&](sumac::AssetView<Texture> asset) {
        done += asset->path == "sky.png";
    });
    MUST(!sky && sky.status() == SUMAC_ASSET_LOADING && sky.wait() == SUMAC_ASSET_READY);
    MUST(cache.switch_scene(cache.preload<Material>("glade.material")));
    sumac_end_frame(0);
    MUST(done == 1 && textures == 2);
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape): that fails the test
    for (unsigned readers : {0U, 2U}) {
        {
            sumac::AssetCache cache(readers);
            add_loaders(cache);
            handles_keep_assets(cache);
            failures_say_why(cache);
            loads_complete_later(cache);
        }
        MUST(textures == 0);
    }
}
