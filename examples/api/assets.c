/* An asset cache with a loader, dependencies and scenes. It prints:
 *
 *     unloading data/forest/glade.level
 *     bark.png (forest) <- thicket.level (forest): the current scene
 *     unloading data/forest/thicket.level
 *     unloading data/forest/bark.png
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/assets.h>
#include <sumac/router.h>

/* On any thread. A real loader would read the file, and take the dependencies from it. */
static void read_asset(sumac_load *load, void *context) {
    (void)context;
    const char *key = sumac_load_key(load);
    char *path = malloc(strlen(sumac_load_location(load)) + strlen(key) + 2);
    if (!path) {
        sumac_load_fail(load, "no memory for %s", key);
        return;
    }
    sprintf(path, "%s/%s", sumac_load_location(load), key);
    sumac_load_set_data(load, path);
    if (strstr(key, ".level")) sumac_load_require(load, NULL, "bark.png");
}

static void unload_asset(void *data, void *context) {
    (void)context;
    printf("unloading %s\n", (char *)data);
    free(data);
}

static void enter(sumac_assets *cache, const char *key) {
    sumac_asset level = sumac_asset_load(cache, "forest", key);
    if (!sumac_scene_switch(cache, level, true)) puts(sumac_asset_error(cache, level));
    sumac_asset_release(cache, level); /* whether it failed or not */
    sumac_end_frame(0);
}

int main(void) {
    sumac_assets *cache = sumac_assets_create(2); /* reader threads */
    struct sumac_loader loader = {.read = read_asset, .unload = unload_asset};
    if (!cache || !sumac_assets_add_loader(cache, "", &loader, sizeof loader) ||
        !sumac_bundle_add(cache, "forest", "data/forest"))
        return 1;
    enter(cache, "glade.level");
    enter(cache, "thicket.level");
    sumac_asset_print_why(cache, sumac_asset_find(cache, "forest", "bark.png"), stdout);
    sumac_assets_destroy(cache);
}
