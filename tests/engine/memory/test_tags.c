/* Tags count the same in a game that uses the engine, whatever the level of tracking. This program
 * is run at each of the four. */
#include "support.h"

#include <sumac/assets.h>
#include <sumac/gc.h>
#include <sumac/ref.h>

static struct sumac_tag_stats tag_stats(sumac_tag tag) {
    struct sumac_tag_stats stats;
    sumac_get_tag_stats(tag, &stats, sizeof stats);
    return stats;
}

Test(tags, count_the_heap_slot_and_no_scratch) {
    sumac_tag audio = sumac_tag_named("audio");
    sumac_tag outer = sumac_set_tag(audio);
    void *plain = sumac_malloc(1), *heap = sumac_block_alloc(HEAP, 20);
    void *remembered = sumac_allocator_malloc(HEAP, 300 - 16);
    sumac_allocator *uncounted[] = {TEMP,  STACK, SOLVER,
                                    DEBUG, FRAME, sumac_frame_allocator_for(2)};
    for (size_t i = 0; i < sizeof uncounted / sizeof *uncounted; i++) {
        sumac_buffer buffer = sumac_buffer_alloc(uncounted[i], 100);
        REQUIRE(sumac_buffer_resize(uncounted[i], &buffer, 200));
        REQUIRE(sumac_buffer_resize(uncounted[i], &buffer, 2 * MB));
        REQUIRE(tag_stats(audio).live_bytes == 321);
        sumac_buffer_free(uncounted[i], &buffer);
    }
    sumac_end_frame(0);
    REQUIRE(sumac_set_tag(outer) == audio);

    sumac_free(plain);
    sumac_block_free(HEAP, heap, 20);
    sumac_allocator_free(HEAP, remembered);
    cr_assert(tag_stats(audio).live_bytes == 0 && tag_stats(audio).peak_bytes == 321);
}

Test(tags, count_what_a_buffer_was_last_asked_to_hold) {
    sumac_tag text = sumac_tag_named("text");
    sumac_tag outer = sumac_set_tag(text);
    sumac_buffer buffer = sumac_buffer_alloc(HEAP, 1);
    for (size_t size = 2; size < 100 * KB; size += 1 + size / 50) {
        if (size > 200) sumac_set_tag(outer); /* the block keeps its tag */
        if (size > buffer.capacity) REQUIRE(sumac_buffer_resize(HEAP, &buffer, size));
        REQUIRE(tag_stats(text).live_bytes == size);
    }
    sumac_buffer_free(HEAP, &buffer);
}

static void read_thousand(sumac_load *load, void *context) {
    (void)context;
    sumac_load_set_data(load, sumac_malloc(1000));
}

static void unload(void *data, void *context) {
    (void)context;
    sumac_free(data);
}

static void do_nothing(sumac_ref *ref) {
    (void)ref;
}

/* The second round needs none of the tables that the first one made. */
Test(tags, count_objects_and_assets_but_not_the_engines_tables) {
    struct sumac_gc_class_info info = {.name = "thing", .size = 100};
    const sumac_gc_class *type = sumac_gc_define_class(&info, sizeof info);
    struct sumac_loader loader = {.read = read_thousand, .unload = unload};
    sumac_assets *cache = sumac_assets_create(0);
    REQUIRE(sumac_assets_add_loader(cache, "", &loader, sizeof loader));
    sumac_tag level = sumac_tag_named("level");
    uint64_t live[2];
    for (int round = 0; round < 2; round++) {
        sumac_tag outer = sumac_set_tag(level);
        sumac_ref object;
        sumac_ref_init(&object, do_nothing);
        REQUIRE(sumac_gc_new(type) && sumac_autorelease(&object));
        sumac_asset_release(cache, sumac_asset_load(cache, NULL, "key"));
        live[round] = tag_stats(level).live_bytes;
        sumac_gc_collect();
        sumac_gc_sweep(SUMAC_GC_UNLIMITED);
        sumac_assets_release_unused(cache);
        sumac_end_frame(0);
        sumac_set_tag(outer);
        cr_assert_eq(tag_stats(level).live_bytes, 0);
    }
    cr_assert(live[0] == live[1] && live[0] > 1100);
    sumac_assets_destroy(cache);
}

static void over_budget(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *seen) {
    (void)tag, (void)budget;
    *(uint64_t *)seen = live_bytes;
    sumac_stack_free(sumac_stack_alloc(MB), MB);
    sumac_block_free(SOLVER, sumac_block_alloc(SOLVER, 16), 16);
}

Test(tags, a_budget_callback_runs_for_the_heap_slot_and_may_use_the_engine) {
    sumac_tag physics = sumac_tag_named("physics");
    uint64_t seen = 0;
    sumac_set_tag_budget(physics, 1000, over_budget, &seen);
    sumac_tag outer = sumac_set_tag(physics);
    void *within = sumac_block_alloc(HEAP, 1000);
    REQUIRE(sumac_frame_alloc(1) && seen == 0);
    void *beyond = sumac_block_alloc(HEAP, 1);
    sumac_set_tag(outer);
    cr_assert_eq(seen, 1001);
    sumac_block_free(HEAP, beyond, 1);
    sumac_block_free(HEAP, within, 1000);
}
