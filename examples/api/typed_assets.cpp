/* The asset cache's C++ classes. It prints:
 *
 *     bark.png
 *     its loader makes another type
 */
#include <cstdio>
#include <sumac/assets.hpp>

struct Texture {
    std::string path;
};

struct Material {
    sumac::AssetView<Texture> texture;
};

int main() {
    sumac::AssetCache cache(2);
    cache.add_loader<Texture>(".png", [](sumac::AssetLoad &load) {
        return std::make_unique<Texture>(Texture{load.key()});
    });
    cache.add_loader<Material>(
        ".material",
        [](sumac::AssetLoad &load) { // on any thread
            load.require("bark.png");
            return std::make_unique<Material>();
        },
        [](Material &material, sumac::AssetLoad &load) { // on the cache's thread
            material.texture = load.dependency<Texture>(0);
        });

    sumac::Asset<Material> oak = cache.load<Material>("oak.material");
    std::puts(oak ? oak->texture->path.c_str() : oak.error());
    std::puts(cache.load<Texture>("oak.material").error());
}
