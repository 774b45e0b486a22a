/* A cache whose loader is scripted by its keys. It logs "+key" at a finish and "-key" at an
 * unload. */
#pragma once

#include "../support.h"

#include <semaphore.h>
#include <sumac/assets.h>

#define LOAD(key) sumac_asset_load(cache, NULL, key)
#define FIND(key) sumac_asset_find(cache, NULL, key)
#define STATUS(asset) sumac_asset_status_of(cache, asset)
#define RELEASE(asset) sumac_asset_release(cache, asset)
#define COUNT() sumac_assets_list(cache, NULL, 0)

static sumac_assets *cache;

/* Pairs of a key and a dependency, which may be written "bundle/key". NULL ends them. */
static const char *const *needs;
#define NEEDS(...)                                                                                 \
    static const char *const pairs[] = {__VA_ARGS__, NULL};                                        \
    needs = pairs

static void (*on_finish)(sumac_load *load);
static void (*on_unload)(const char *key);

/* The read of the key "slow" posts the first semaphore, and then waits for the second. */
static sem_t slow_has_started, slow_may_go_on;

static void require(sumac_load *load, const char *name) {
    const char *slash = strchr(name, '/');
    char bundle[32] = "";
    if (slash) memcpy(bundle, name, (size_t)(slash - name));
    sumac_load_require(load, slash ? bundle : NULL, slash ? slash + 1 : name);
}

static void read_script(sumac_load *load, void *context) {
    (void)context;
    const char *key = sumac_load_key(load);
    if (!strcmp(key, "slow")) {
        sem_post(&slow_has_started);
        sem_wait(&slow_may_go_on);
    }
    sumac_load_set_data(load, SUMAC_STRDUP(key));
    for (const char *const *pair = needs; pair && *pair; pair += 2)
        if (!strcmp(pair[0], key)) require(load, pair[1]);
    if (!strcmp(key, "unreadable")) sumac_load_fail(load, "no such file in %d places", 2);
}

static void finish_script(sumac_load *load, void *context) {
    (void)context;
    log_event("+", sumac_load_key(load));
    if (!strcmp(sumac_load_key(load), "unfinishable")) sumac_load_fail(load, "the GPU refused it");
    if (on_finish) on_finish(load);
}

static void unload_script(void *data, void *context) {
    (void)context;
    log_event("-", data);
    if (on_unload) on_unload(data);
    sumac_free(data);
}

static const struct sumac_loader script = {read_script, finish_script, unload_script, NULL};

static void open_cache(unsigned threads) {
    sem_init(&slow_has_started, 0, 0);
    sem_init(&slow_may_go_on, 0, 0);
    cache = sumac_assets_create(threads);
    REQUIRE(sumac_assets_add_loader(cache, "", &script, sizeof script));
}
