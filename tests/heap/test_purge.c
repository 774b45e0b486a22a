/* Giving memory back, and the options that bound it. The kernel is asked what is resident. */
#include "fixture.h"
#include "kit/clock.h"

#include <string.h>
#include <unistd.h>

HEAP_SUITE(purge);

static char *freed_block(size_t size) {
    char *block = used_block(size);
    heap_free(block);
    return block;
}

Test(purge, free_memory_is_kept_for_the_delay_and_then_given_back) {
    start("purge_delay=2s,huge_pages=off");
    char *live = used_block(MB);
    /* At each phase of whatever rhythm the purging has. */
    for (unsigned phase = 0; phase < 2000; phase += 340) {
        play_for_ms(phase);
        char *block = freed_block(4 * MB);
        play_for_ms(1900);
        cr_assert_eq(resident(block, 4 * MB), 4 * MB, "phase %u", phase);
        play_for_ms(4100);
        cr_assert_eq(resident(block, 4 * MB), 0, "phase %u", phase);
        cr_assert_eq(stats().free_resident, 0);
    }
    cr_assert(is_intact(live, MB));
}

Test(purge, memory_that_is_reused_every_frame_stays) {
    start("huge_pages=off");
    char *block = freed_block(2 * MB);
    for (int frame = 0; frame < 100; frame++) {
        play_for_ms(100);
        cr_assert_eq(heap_alloc(2 * MB), block);
        cr_assert(is_intact(block, 2 * MB), "frame %d", frame);
        heap_free(block);
    }
}

Test(purge, a_game_that_only_churns_small_blocks_still_purges) {
    start("huge_pages=off,min_page_size=64M");
    heap_free(heap_alloc(32));
    char *block = freed_block(48 * MB);
    for (int tick = 0; tick < 1000; tick++) {
        clock_advance_ms(10);
        for (int i = 0; i < 256; i++)
            heap_free_fast(PARTITION_PLAIN, heap_alloc_fast(PARTITION_PLAIN, 32));
    }
    cr_assert_lt(resident(block, 48 * MB), MB);
}

Test(purge, housekeeping_stops_when_its_budget_is_spent) {
    start("huge_pages=off,min_page_size=64M");
    heap_alloc(MB);
    char *block = freed_block(48 * MB);
    int calls_that_purged = 0;
    for (int call = 0; call < 2000; call++) {
        size_t before = stats().free_resident;
        clock_advance_ms(10);
        heap_housekeep(1);
        calls_that_purged += stats().free_resident < before;
    }
    cr_assert_eq(resident(block, 48 * MB), 0);
    cr_assert_geq(calls_that_purged, 6);
}

Test(purge, a_page_that_stays_empty_is_unmapped) {
    start("");
    freed_block(20 * MB);
    play_for_ms(6000);
    cr_assert_eq(stats().mapped, 0);
}

/* Frees all but one block in 64, and returns the batch with the survivors' places still in it. */
static struct batch thin_out(void) {
    struct batch batch = {.size = KB, .count = 8192};
    batch_allocate(&batch);
    for (size_t i = 0; i < batch.count; i++)
        if (i % 64) heap_free_fast(PARTITION_PLAIN, batch.blocks[i]);
    return batch;
}

static void require_only_survivors_resident(const struct batch *batch) {
    for (size_t i = 0; i < batch->count; i += 64) cr_assert(is_intact(batch->blocks[i], KB));
    if (getpagesize() == 4 * KB) cr_assert_lt(batch_resident(batch), 3 * MB);
}

Test(purge, the_free_parts_of_slabs_go_back_with_age) {
    start("huge_pages=off");
    struct batch batch = thin_out();
    play_for_ms(6000);
    require_only_survivors_resident(&batch);
}

Test(purge, the_free_parts_of_slabs_go_back_on_a_trim) {
    start("huge_pages=off");
    struct batch batch = thin_out();
    cr_assert(heap_trim());
    require_only_survivors_resident(&batch);
}

Test(purge, never_keeps_everything_until_a_trim) {
    start("purge_delay=never,huge_pages=off");
    struct batch batch = thin_out();
    char *block = freed_block(20 * MB);
    size_t mapped = stats().mapped;
    for (int i = 0; i < 100; i++) {
        clock_advance_ms(1000000);
        heap_housekeep(UINT64_MAX);
        for (int j = 0; j < 1000; j++)
            heap_free_fast(PARTITION_PLAIN, heap_alloc_fast(PARTITION_PLAIN, KB));
    }
    cr_assert_eq(resident(block, 20 * MB), 20 * MB);
    cr_assert_eq(batch_resident(&batch), 8 * MB);
    cr_assert_eq(stats().mapped, mapped);
    cr_assert(heap_trim());
    cr_assert_eq(resident(block, 20 * MB), 0);
}

Test(purge, never_holds_for_a_mostly_empty_table_that_calloc_reuses) {
    start("purge_delay=never,huge_pages=off");
    char *table = heap_alloc(16 * MB);
    memset(table + 8 * MB, 1, MB);
    heap_free(table);
    cr_assert_eq(
        heap_alloc_from(&default_heap, PARTITION_PLAIN, 16 * MB, HEAP_ALIGNMENT, BLOCK_ZEROED),
        table);
    cr_assert_eq(resident(table + 8 * MB, MB), MB);
    cr_assert(is_all_zero(table, 16 * MB));
}

Test(purge, a_trim_says_whether_it_found_anything) {
    start("");
    cr_assert_not(heap_trim());
    char *live = used_block(MB), *block = freed_block(100 * KB);
    cr_assert(heap_trim());
    cr_assert_eq(resident(block, 64 * KB), 0);
    cr_assert_not(heap_trim());
    cr_assert(is_intact(live, MB));
}

Test(purge, a_reserve_is_faulted_in_at_once_used_first_and_kept) {
    start("reserve=24M");
    size_t mapped = stats().mapped;
    char *block = heap_alloc(24 * MB);
    cr_assert_eq(resident(block, 24 * MB), 24 * MB);
    heap_free(block);
    thin_out();
    play_for_ms(6000);
    heap_trim();
    cr_assert_eq(resident(block, 24 * MB), 24 * MB);
    cr_assert_eq(stats().mapped, mapped);
}

static size_t fill_to_limit(size_t size, void **blocks) {
    size_t count = 0;
    while ((blocks[count] = heap_alloc_fast(PARTITION_PLAIN, size))) count++;
    return count;
}

/* Frees every other block of 96 MB, and then takes blocks that are too long for the holes. */
static size_t holes_left_after_growing_by(size_t megabytes) {
    static char *blocks[96];
    start("purge_delay=1000s,huge_pages=off");
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = used_span_block(MB);
    for (size_t i = 0; i < COUNT_OF(blocks); i += 2) heap_free(blocks[i]);
    for (size_t taken = 0; taken < megabytes; taken += 4) used_span_block(4 * MB);
    return stats().free_resident;
}

Test(purge, holes_that_are_too_short_make_way_once_the_heap_is_well_past_its_peak) {
    cr_assert_leq(holes_left_after_growing_by(48), 32 * MB);
}

Test(purge, holes_stay_while_the_heap_is_near_its_peak) {
    cr_assert_eq(holes_left_after_growing_by(16), 48 * MB);
}

Test(purge, a_slice_that_is_due_after_the_games_own_housekeeping_is_short) {
    start("huge_pages=off");
    heap_alloc(MB);
    heap_housekeep(1);
    char *block = freed_block(200 * MB);
    clock_advance_ms(1300);
    heap_housekeep(1);
    clock_advance_ms(250);
    for (int i = 0; i < 1000; i++)
        heap_free_fast(PARTITION_PLAIN, heap_alloc_fast(PARTITION_PLAIN, 32));
    size_t left = resident(block, 200 * MB);
    cr_assert(left > 64 * MB && left < 200 * MB, "%zu MB are left", left / MB);
}

Test(purge, a_limit_can_be_filled_with_one_size_after_another) {
    static void *blocks[16 * MB / 256 + 1];
    start("limit=16M");
    const size_t sizes[] = {256, MB, 4 * KB, 128 * KB, 16 * MB, 32 * KB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t count = fill_to_limit(sizes[i], blocks);
        cr_assert(count * sizes[i] > 13 * MB && count * sizes[i] <= 16 * MB, "%zu of %zu bytes",
                  count, sizes[i]);
        while (count) heap_free_fast(PARTITION_PLAIN, blocks[--count]);
    }
    cr_assert_leq(stats().peak_in_spans, 16 * MB);
}

Test(purge, a_limit_holds_against_growth_in_place) {
    start("limit=4M");
    char *block = used_span_block(MB);
    cr_assert_null(heap_resize(block, 5 * MB, true));
    cr_assert_eq(heap_resize(block, 4 * MB, true), block);
    cr_assert(is_intact(block, MB));
}

Test(purge, a_limit_also_bounds_what_is_resident) {
    start("limit=16M,huge_pages=off");
    span_block(MB);
    char *old = used_block(6 * MB);
    span_block(64 * KB); /* keeps the young block from taking the old one's place */
    heap_free(old);
    char *young = used_block(14 * MB);
    cr_assert_leq(resident(old, 6 * MB) + resident(young, 14 * MB), 16 * MB);
}
