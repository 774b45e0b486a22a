/* Changes of level that race allocating, freeing, resizing and counting, through the public
 * functions. Only the capture of stacks is left out. Compiled like the library itself. */
#include "explorer.h"
#include "heap/fast.h"
#include "track/blocks/live.h"

#include <stdatomic.h>
#include <sumac/sumac.h>

enum { PLAYER, SWITCHER, THIRD };
enum { BLOCKS = 4, SIZE = 500 };

/* Every block is sampled. */
const char sumac_default_options[] = "huge_pages=off,purge_delay=never,sample_interval=1,fill=0";

static uint64_t *blocks[BLOCKS];
static sumac_tracking next_level;
static _Atomic bool has_switched;

static bool is_tracked(int index) {
    return sumac_block_info(blocks[index]).flags;
}

static void keep(int index, void *block, bool had_switched) {
    if (!(blocks[index] = block)) explorer_fail("an allocation failed");
    if (had_switched && is_tracked(index) != (next_level != SUMAC_TRACK_OFF))
        explorer_fail("block %d was made at the old level, after the switch had returned", index);
}

static void allocate(int index) {
    bool had_switched = has_switched;
    keep(index, sumac_malloc(SIZE), had_switched);
    *blocks[index] = index + 1;
}

static void release(int index) {
    if (blocks[index] && *blocks[index] != (uint64_t)index + 1)
        explorer_fail("block %d was changed", index);
    sumac_free(blocks[index]);
    blocks[index] = NULL;
}

static void set_level(void) {
    if (!sumac_set_tracking(next_level)) explorer_fail("the level was refused");
}

/* Leaves the thread's bins ready, so that its next calls take the fast paths. */
static void warm_up(void) {
    allocate(3);
    release(3);
}

static void allocate_two(void) {
    allocate(0);
    allocate(1);
}

static void prepare(sumac_tracking from, sumac_tracking to) {
    if (from != SUMAC_TRACK_OFF) {
        next_level = to;
        as_thread(SWITCHER, set_level);
        as_thread(PLAYER, warm_up);
    }
    next_level = from;
    as_thread(SWITCHER, set_level);
    as_thread(PLAYER, allocate_two);
    as_thread(THIRD, warm_up);
    next_level = to;
}

static void prepare_first_start(void) {
    prepare(SUMAC_TRACK_OFF, SUMAC_TRACK_LEAKS);
}

static void prepare_sample_to_leaks(void) {
    prepare(SUMAC_TRACK_SAMPLE, SUMAC_TRACK_LEAKS);
}

static void prepare_leaks_to_full(void) {
    prepare(SUMAC_TRACK_LEAKS, SUMAC_TRACK_FULL);
}

static void prepare_full_to_off(void) {
    prepare(SUMAC_TRACK_FULL, SUMAC_TRACK_OFF);
}

static void require_slab_before(const void *block) {
    if (!heap_slab_at(PARTITION_FULL, (const char *)block - 1))
        explorer_fail("the untracked block does not follow a slab of tracked ones");
}

static void allocate_second(void) {
    allocate(1);
}

/* Makes block 0 an untracked block at the very start of its span. Just before that span it leaves a
 * gap, and checks that the thread's next slab of tracked blocks would fill the gap. */
static void allocate_after_a_gap(void) {
    sumac_set_tracking(SUMAC_TRACK_FULL);
    allocate(1);
    sumac_set_tracking(SUMAC_TRACK_OFF);
    keep(0, sumac_aligned_alloc(GRANULE, SMALL_MAX + GRANULE), false);
    *blocks[0] = 1;
    sumac_set_tracking(next_level = SUMAC_TRACK_FULL);
    release(1);
    sumac_trim();

    allocate(1);
    require_slab_before(blocks[0]);
    release(1);
    sumac_trim();
}

static void prepare_gap(void) {
    as_thread(THIRD, allocate_after_a_gap);
    as_thread(PLAYER, warm_up);
}

static void free_first(void) {
    release(0);
}

static void switch_level(void) {
    set_level();
    has_switched = true;
}

static void allocate_and_free(void) {
    allocate(2);
    release(0);
}

static void resize(void) {
    bool had_switched = has_switched;
    keep(0, sumac_realloc(blocks[0], 2 * (size_t)SIZE), had_switched);
}

static void free_second(void) {
    release(1);
}

/* The resized block is there once, whatever the moment. */
static void count(void) {
    size_t found = sumac_count_unflagged_allocs();
    if (found != 2) explorer_fail("%zu blocks were counted in place of 2", found);
}

static void require_counts_and_nothing_left(void) {
    size_t tracked = 0;
    for (int index = 0; index < BLOCKS; index++) tracked += blocks[index] && is_tracked(index);
    struct block_totals totals;
    blocks_get_totals(&totals);
    if (sumac_count_unflagged_allocs() != tracked || totals.live_blocks != tracked)
        explorer_fail("the %zu tracked blocks are miscounted", tracked);
    for (int index = 0; index < BLOCKS; index++) release(index);
    if (sumac_check_heap() || sumac_count_unflagged_allocs())
        explorer_fail("something is damaged or left");
}

static void check(void) {
    as_thread(THIRD, require_counts_and_nothing_left);
}

const struct scenario scenarios[] = {
    {"first-start", prepare_first_start, {allocate_and_free, switch_level, free_second}, check, 2},
    {"first-resize", prepare_first_start, {resize, switch_level, free_second}, check, 2},
    {"sample-to-leaks",
     prepare_sample_to_leaks,
     {allocate_and_free, switch_level, free_second},
     check,
     2},
    {"leaks-to-full", prepare_leaks_to_full, {resize, switch_level, count}, check, 2},
    {"full-to-off", prepare_full_to_off, {allocate_and_free, switch_level, free_second}, check, 2},
    {"free-beside-new-slab", prepare_gap, {free_first, switch_level, allocate_second}, check, 1},
};
const size_t scenario_count = COUNT_OF(scenarios);
