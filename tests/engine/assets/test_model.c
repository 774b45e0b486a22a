/* Random graphs and random calls, against a model that works out reachability from scratch. */
#include "../support.h"

#include <stdatomic.h>
#include <sumac/assets.h>

enum { KEYS = 60, NO_SCENE = -1 };

static sumac_assets *cache;
static bool requires[KEYS][KEYS], broken[KEYS];
static atomic_int instances[KEYS], reads;
static int completions_owed;

static struct node {
    sumac_asset handle;
    bool loaded, persistent;
    int takes;
    bool required[KEYS], added[KEYS];
} nodes[KEYS];
static int scene;

static const char *key_of(int id, char *text) {
    sprintf(text, "%d", id);
    return text;
}
#define KEY(id) key_of(id, (char[16]){0})

static void read_node(sumac_load *load, void *context) {
    (void)context;
    int id = (int)strtol(sumac_load_key(load), NULL, 10);
    for (int other = 0; other < KEYS; other++)
        if (requires[id][other]) sumac_load_require(load, NULL, KEY(other));
    sumac_load_set_data(load, &instances[id]);
    instances[id]++;
    reads++;
    if (broken[id] && id % 2) sumac_load_fail(load, "unreadable");
}

static void finish_node(sumac_load *load, void *context) {
    (void)context;
    if (broken[(atomic_int *)sumac_load_data(load) - instances]) sumac_load_fail(load, "unusable");
}

static void unload_node(void *data, void *context) {
    (void)context;
    REQUIRE(atomic_fetch_sub((atomic_int *)data, 1) > 0);
}

static void note_completion(sumac_assets *from, sumac_asset asset, void *context) {
    (void)context;
    REQUIRE(sumac_asset_status_of(from, asset) != SUMAC_ASSET_LOADING);
    completions_owed--;
}

static void forget(int id) {
    nodes[id] = (struct node){0};
    for (int other = 0; other < KEYS; other++)
        nodes[other].required[id] = nodes[other].added[id] = false;
    if (scene == id) scene = NO_SCENE;
}

static void reach(int id, bool *reached) {
    if (reached[id]) return;
    reached[id] = true;
    for (int other = 0; other < KEYS; other++)
        if (nodes[id].required[other] || nodes[id].added[other]) reach(other, reached);
}

static void end_frame_and_compare(void) {
    bool reached[KEYS] = {0};
    for (int id = 0; id < KEYS; id++)
        if (nodes[id].takes || nodes[id].persistent || scene == id) reach(id, reached);
    sumac_end_frame(0);
    size_t count = 0;
    for (int id = 0; id < KEYS; id++) {
        enum sumac_asset_status status = sumac_asset_status_of(cache, nodes[id].handle);
        REQUIRE(status == (reached[id] ? SUMAC_ASSET_READY : SUMAC_ASSET_GONE));
        REQUIRE(!reached[id] || sumac_asset_data(cache, nodes[id].handle) == &instances[id]);
        if (!reached[id]) forget(id);
        count += reached[id];
    }
    REQUIRE(sumac_assets_list(cache, NULL, 0) == count);
}

/* Marks what loading `id` has to read, and returns whether all of that is sound. */
static bool plan(int id, bool *wanted) {
    if (wanted[id] || nodes[id].loaded) return true;
    wanted[id] = true;
    bool is_sound = !broken[id];
    for (int other = 0; other < KEYS; other++)
        if (requires[id][other]) is_sound &= plan(other, wanted);
    return is_sound;
}

static sumac_asset load_somehow(int id, size_t way) {
    if (way == 0) return sumac_asset_load(cache, NULL, KEY(id));
    completions_owed++;
    sumac_asset asset = sumac_asset_load_async(cache, NULL, KEY(id), note_completion, NULL);
    if (way == 1) sumac_asset_wait(cache, asset);
    while (sumac_asset_status_of(cache, asset) == SUMAC_ASSET_LOADING) {
        sumac_end_frame(0);
        usleep(50);
    }
    return asset;
}

static void load(int id, size_t way, bool counts_reads) {
    if (way == 2) end_frame_and_compare(); /* so that the frames of the load free nothing */
    bool wanted[KEYS] = {0};
    bool is_sound = plan(id, wanted);
    int reads_expected = reads;
    sumac_asset asset = load_somehow(id, way);
    REQUIRE(sumac_asset_status_of(cache, asset) ==
            (is_sound ? SUMAC_ASSET_READY : SUMAC_ASSET_FAILED));
    if (!is_sound) {
        sumac_asset_release(cache, asset);
        end_frame_and_compare();
        return;
    }
    for (int other = 0; other < KEYS; other++) {
        if (!wanted[other]) continue;
        nodes[other].loaded = true;
        nodes[other].handle = sumac_asset_find(cache, NULL, KEY(other));
        memcpy(nodes[other].required, requires[other], sizeof requires[other]);
        reads_expected++;
    }
    REQUIRE(asset.serial == nodes[id].handle.serial && (!counts_reads || reads == reads_expected));
    nodes[id].takes++;
}

static void take_a_step(uint64_t *seed, bool counts_reads) {
    int id = (int)below(seed, KEYS), other = (int)below(seed, KEYS);
    struct node *node = &nodes[id];
    size_t choice = below(seed, 40);
    if (choice < 4) {
        load(id, below(seed, 3), counts_reads);
    } else if (choice < 7) {
        end_frame_and_compare();
    } else if (choice < 8) {
        REQUIRE(sumac_asset_force_release(cache, node->handle) == node->loaded);
        forget(id);
    } else if (choice < 11) {
        node->persistent = node->loaded && !below(seed, 8);
        sumac_asset_set_persistent(cache, node->handle, node->persistent);
    } else if (choice < 12 && node->loaded) {
        REQUIRE(sumac_scene_switch(cache, node->handle, true));
        scene = id;
    } else if (choice < 16) {
        node->added[other] = node->loaded && nodes[other].loaded;
        REQUIRE(sumac_asset_add_dependency(cache, node->handle, nodes[other].handle) ==
                node->added[other]);
    } else if (choice < 24) {
        while (other < KEYS - 1 && !node->added[other]) other++;
        node->added[other] = false;
        sumac_asset_remove_dependency(cache, node->handle, nodes[other].handle);
    } else if (node->takes) {
        node->takes--;
        sumac_asset_release(cache, node->handle);
    }
}

static void play(uint64_t seed, unsigned threads) {
    static const struct sumac_loader loader = {read_node, finish_node, unload_node, NULL};
    memset(nodes, 0, sizeof nodes);
    scene = NO_SCENE;
    size_t sparseness = KEYS / 2 + below(&seed, KEYS);
    for (int id = 0; id < KEYS; id++) {
        broken[id] = !below(&seed, 25);
        for (int other = 0; other < KEYS; other++) requires[id][other] = !below(&seed, sparseness);
    }
    sumac_flag_current_allocs();
    cache = sumac_assets_create(threads);
    sumac_assets_add_loader(cache, "", &loader, sizeof loader);
    for (int step = 0; step < 1500; step++) take_a_step(&seed, !threads);
    sumac_assets_destroy(cache);
    for (int id = 0; id < KEYS; id++) REQUIRE(!instances[id]);
    REQUIRE(!completions_owed && !sumac_count_unflagged_allocs());
}

Test(assets_model, agrees_on_what_is_loaded_and_on_every_read) {
    for (uint64_t seed = 1; seed <= scaled(60, 6); seed++) play(seed, 0);
}

Test(assets_model, agrees_with_reader_threads) {
    for (uint64_t seed = 101; seed <= 100 + scaled(8, 3); seed++) play(seed, 2);
}
