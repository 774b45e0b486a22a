/* <sumac/assets.h>. An asset's data is "LOCATION/KEY", and a level depends on "hero". */
#include "../../check.h"

#include <sumac/assets.h>

static sumac_assets *cache;
static int loaded; /* how many assets have data; with no reader threads, one thread changes it */

static void read_asset(sumac_load *load, void *count) {
    const char *key = sumac_load_key(load), *location = sumac_load_location(load);
    if (strcmp(key, "missing") == 0) {
        sumac_load_fail(load, "error %d", 404);
        return;
    }
    char text[64];
    snprintf(text, sizeof text, "%s/%s", location ? location : "", key);
    sumac_load_set_data(load, strdup(text));
    ++*(int *)count;
    if (strstr(key, ".level")) CHECK(sumac_load_require(load, NULL, "hero") == 0);
}

static void finish_level(sumac_load *load, void *count) {
    CHECK(count == &loaded && strstr(sumac_load_data(load), ".level"));
    CHECK(strcmp(sumac_asset_key(cache, sumac_load_dependency(load, 0)), "hero") == 0);
}

static void unload(void *data, void *count) {
    free(data);
    --*(int *)count;
}

static bool is(sumac_asset asset, enum sumac_asset_status status) {
    return sumac_asset_status_of(cache, asset) == status;
}

static enum sumac_asset_reason why(sumac_asset asset) {
    return sumac_asset_why(cache, asset, NULL, NULL);
}

static void loading_and_releasing(void) {
    sumac_asset level = sumac_asset_load(cache, "cave", "a.level");
    sumac_asset hero = sumac_asset_find(cache, "cave", "hero"), listed[4];
    CHECK(is(level, SUMAC_ASSET_READY) && !sumac_asset_error(cache, level) && loaded == 2);
    CHECK(strcmp(sumac_asset_data(cache, hero), "data/hero") == 0);
    CHECK(strcmp(sumac_asset_bundle(cache, hero), "cave") == 0);
    CHECK(sumac_assets_list(cache, listed, 4) == 2);
    CHECK(listed[0].serial + listed[1].serial == level.serial + hero.serial);

    size_t length = 4;
    CHECK(sumac_asset_why(cache, hero, listed, &length) == SUMAC_ASSET_TAKEN && length == 2);
    CHECK(listed[1].serial == level.serial && listed[1].slot == level.slot);
    FILE *text = tmpfile();
    sumac_asset_print_why(cache, hero, text);
    CHECK(file_has(text, "a.level"));

    CHECK(sumac_asset_retain(cache, hero));
    sumac_asset_release(cache, level);
    CHECK(why(level) == SUMAC_ASSET_UNUSED);
    sumac_assets_update(cache);
    CHECK(is(level, SUMAC_ASSET_GONE) && why(level) == SUMAC_ASSET_NOT_LOADED && loaded == 1);
    CHECK(sumac_asset_force_release(cache, hero) == 1 && loaded == 0);
}

static void note_failure(sumac_assets *from, sumac_asset asset, void *calls) {
    CHECK(from == cache && is(asset, SUMAC_ASSET_FAILED));
    CHECK(strstr(sumac_asset_error(cache, asset), "error 404"));
    ++*(int *)calls;
}

static void asynchronous_loads(void) {
    static int calls;
    sumac_asset missing = sumac_asset_load_async(cache, NULL, "missing", note_failure, &calls);
    CHECK(is(missing, SUMAC_ASSET_LOADING));
    sumac_assets_update(cache);
    CHECK(calls == 1);
    sumac_asset_release(cache, missing);
    sumac_assets_update(cache);

    sumac_asset sound = sumac_asset_preload(cache, NULL, "sound");
    CHECK(sumac_asset_wait(cache, sound) == SUMAC_ASSET_READY);
    CHECK(why(sound) == SUMAC_ASSET_PRELOADED);
    CHECK(sumac_assets_release_unused(cache) == 1 && loaded == 0);
}

static void scenes_and_dependencies(void) {
    sumac_asset level = sumac_asset_preload(cache, NULL, "b.level");
    sumac_asset sword = sumac_asset_load(cache, NULL, "sword");
    CHECK(sumac_scene_switch(cache, level, false));
    CHECK(sumac_scene_current(cache).serial == level.serial);
    CHECK(sumac_asset_add_dependency(cache, level, sword));
    sumac_asset_release(cache, sword);
    CHECK(why(sword) == SUMAC_ASSET_CURRENT_SCENE);
    sumac_asset_remove_dependency(cache, level, sword);
    CHECK(why(sword) == SUMAC_ASSET_UNUSED);
    sumac_asset_set_persistent(cache, sword, true);
    CHECK(why(sword) == SUMAC_ASSET_PERSISTENT);
    CHECK(sumac_scene_switch(cache, (sumac_asset){0}, true) && why(level) == SUMAC_ASSET_OLD_SCENE);
    CHECK(sumac_assets_release_all(cache) == 3 && loaded == 0);
}

static void bundles(void) {
    sumac_asset rock = sumac_asset_load(cache, "cave", "rock");
    sumac_asset_release(cache, sumac_asset_load(cache, "cave", "bat"));
    sumac_bundle_remove(cache, "cave");
    CHECK(sumac_bundle_release_unused(cache, "cave") == 1 && is(rock, SUMAC_ASSET_READY));
    CHECK(sumac_bundle_release_all(cache, "cave") == 1 && loaded == 0);
    CHECK(!is(sumac_asset_load(cache, "cave", "rock"), SUMAC_ASSET_READY));
}

int main(void) {
    struct sumac_loader any = {.read = read_asset, .unload = unload, .context = &loaded};
    struct sumac_loader levels = {read_asset, finish_level, unload, &loaded};
    cache = sumac_assets_create(0);
    CHECK(cache && sumac_assets_add_loader(cache, "", &any, sizeof any));
    CHECK(sumac_assets_add_loader(cache, ".level", &levels, sizeof levels));
    CHECK(sumac_bundle_add(cache, "cave", "data"));
    loading_and_releasing();
    asynchronous_loads();
    scenes_and_dependencies();
    bundles();
    CHECK(is(sumac_asset_load(cache, NULL, "last"), SUMAC_ASSET_READY) && loaded == 1);
    sumac_assets_destroy(cache);
    CHECK(loaded == 0);
    return 0;
}
