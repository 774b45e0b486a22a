/* What references, assets and the collector do when the heap reaches its limit. */
#include "assets/support.h"
#include "gc/support.h"

#include <sumac/ref.h>

const char sumac_default_options[] = "limit=32M";

static void *filler;

static void exhaust(void) {
    for (size_t size = MB; size >= 16; size -= size / 16)
        for (void **block; (block = sumac_malloc(size)); filler = block) *block = filler;
}

static void free_filler(size_t blocks) {
    for (void *next; filler && blocks--; filler = next) {
        next = *(void **)filler;
        sumac_free(filler);
    }
}

static void log_release(sumac_ref *ref) {
    (void)ref;
    log_event("released", "");
}

Test(exhaustion, a_reference_survives_a_pool_and_a_weak_reference_that_cannot_be_made) {
    sumac_ref ref;
    exhaust();
    sumac_ref_init(&ref, log_release);
    bool pooled = sumac_autorelease(&ref);
    sumac_weak *weak = sumac_weak_create(&ref);
    sumac_end_frame(0);
    size_t count = sumac_ref_count(&ref);
    sumac_release(&ref);
    free_filler(SIZE_MAX);
    cr_assert(!pooled && !weak && count == 1);
    EXPECT_EVENTS("released");
}

struct crowd {
    struct crowd **members;
    size_t count;
};

static const struct sumac_gc_field crowd_fields[] = {
    SUMAC_GC_ARRAY(struct crowd, members, count, NULL), SUMAC_GC_END};

static struct crowd *new_crowd(const sumac_gc_class *type, size_t count) {
    struct crowd *crowd = sumac_gc_new(type);
    crowd->members = sumac_calloc(count, sizeof *crowd->members);
    crowd->count = count;
    for (size_t i = 0; i < count; i++) crowd->members[i] = sumac_gc_new(type);
    return crowd;
}

Test(exhaustion, a_collection_needs_no_memory) {
    const sumac_gc_class *type = DEFINE("crowd", sizeof(struct crowd), .fields = crowd_fields);
    struct crowd *root = new_crowd(type, 20000);
    root->members[19000] = new_crowd(type, 5000);
    sumac_gc_destroy(root->members[19999]);
    sumac_gc_add_root(root);
    CONFIGURE(mark_threads, 2);
    exhaust();
    size_t dead = sumac_gc_collect(), chain = sumac_gc_chain(root, NULL, 0);
    while (sumac_gc_new(type)) continue;
    collect_and_sweep();
    free_filler(SIZE_MAX);
    cr_assert(dead == 2 && !root->members[19999] && chain == SIZE_MAX);
    cr_assert_eq(gc_stats().live, 25000);
}

static int instances;

static void read_fan(sumac_load *load, void *context) {
    char key[16];
    for (int i = 0; i < 3 && strlen(sumac_load_key(load)) < 4; i++) {
        snprintf(key, sizeof key, "%s%d", sumac_load_key(load), i);
        sumac_load_require(load, NULL, key);
    }
    sumac_load_set_data(load, context);
    instances++;
}

static void unload_fan(void *data, void *context) {
    (void)data, (void)context;
    instances--;
}

static void open_fan(void) {
    static const struct sumac_loader fan = {read_fan, NULL, unload_fan, "data"};
    open_cache(0);
    sumac_assets_add_loader(cache, "0", &fan, sizeof fan);
    sumac_assets_add_loader(cache, "1", &fan, sizeof fan);
    sumac_assets_add_loader(cache, "2", &fan, sizeof fan);
}

Test(exhaustion, a_load_fails_cleanly_wherever_memory_runs_out) {
    open_fan();
    exhaust();
    int failures = 0;
    sumac_asset asset;
    for (; STATUS(asset = LOAD("0")) != SUMAC_ASSET_READY; failures++) {
        REQUIRE(filler && strstr(sumac_asset_error(cache, asset), "memory"));
        RELEASE(asset);
        sumac_end_frame(0);
        REQUIRE(!COUNT() && !instances);
        free_filler(1);
    }
    free_filler(SIZE_MAX);
    cr_assert(failures && instances == 40);
}

static bool release_unused(size_t size, void *context) {
    (void)size, (void)context;
    sumac_gc_request();
    return sumac_assets_release_unused(cache);
}

Test(exhaustion, the_low_memory_callback_may_release_unused_assets_from_inside_a_load) {
    open_fan();
    sumac_asset_wait(cache, sumac_asset_preload(cache, NULL, "0"));
    exhaust();
    sumac_set_low_memory_callback(release_unused, NULL);
    sumac_asset asset = LOAD("1");
    enum sumac_asset_status status = STATUS(asset);
    RELEASE(asset);
    sumac_end_frame(0);
    free_filler(SIZE_MAX);
    cr_assert(status != SUMAC_ASSET_READY && !COUNT() && !instances);
}
