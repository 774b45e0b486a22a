// The standard library's strings and containers, through operator new and sized delete.
#include "workload.h"

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

std::string asset_path(uint64_t *random) {
    static const char *const parts[] = {"data/",  "characters/", "environment_props/",  "lod0/",
                                        "audio/", "dungeon_02/", "localisation_en_gb/", "ui/"};
    std::string path;
    for (unsigned depth = 3 + random_below(random, 6); depth; depth--)
        path += parts[random_below(random, 8)];
    return path;
}

} // namespace

// Strings are built, joined, copied and cut; one in eight is kept for a while.
uint64_t run_strings() {
    constexpr unsigned kept_count = 20000, rounds = 35000, lines_a_round = 16;
    std::vector<std::string> kept(kept_count);
    uint64_t random = 10, sum = 0;
    for (unsigned round = 0; round < rounds; round++) {
        std::vector<std::string> lines;
        for (unsigned i = 0; i < lines_a_round; i++) {
            std::string path = asset_path(&random);
            std::string line = "could not find the asset " + path;
            if (line.substr(line.size() - path.size()) != path) fail("a string was overwritten");
            sum += line.size();
            if (i % 8 == 0) kept[random_below(&random, kept_count)] = std::move(path);
            lines.push_back(std::move(line)); // NOLINT(performance-inefficient-vector-operation)
        }
    }
    for (const std::string &path : kept) sum += path.empty() ? 0 : path[path.size() / 2];
    return sum;
}

// Entities with a map of properties each are cloned from prototypes into a hash table.
uint64_t run_maps() {
    using Properties = std::map<unsigned, std::vector<unsigned>>;
    constexpr unsigned prototype_count = 32, ids = 8000, steps = 400000;
    std::vector<Properties> prototypes(prototype_count);
    uint64_t random = 11, sum = 0;
    for (Properties &prototype : prototypes)
        for (unsigned key = 2 + random_below(&random, 12); key; key--)
            prototype[key].assign(1 + random_below(&random, 24), key);

    std::unordered_map<unsigned, Properties> entities;
    for (unsigned step = 0; step < steps; step++) {
        const Properties &prototype = prototypes[random_below(&random, prototype_count)];
        auto [entity, is_new] = entities.try_emplace(random_below(&random, ids), prototype);
        if (is_new) {
            entity->second[1].push_back(1);
            continue;
        }
        const auto &[key, values] = *entity->second.rbegin();
        if (values.back() != key) fail("a map was overwritten");
        sum += values.size();
        entities.erase(entity);
    }
    return sum;
}
