/* Slabs that give their free granules back to the arena while some of their blocks live on. */
#include "fixture.h"
#include "kit/death.h"
#include "kit/other_thread.h"
#include "kit/random.h"

#include <signal.h>
#include <string.h>

HEAP_SUITE(holes);

/* Frees all but about one block in `odds`, and leaves the survivors at the front of the batch. */
static void thin_out(struct batch *batch, size_t odds, uint64_t *random) {
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (random_below(random, odds))
            heap_free_fast(PARTITION_PLAIN, batch->blocks[i]);
        else
            batch->blocks[kept++] = batch->blocks[i];
    }
    batch->count = kept;
}

/* The granules that the survivors meet. Their addresses were handed out in order. */
static size_t pinned_bytes(const struct batch *batch) {
    size_t bytes = 0;
    for (size_t i = 0; i < batch->count; i++) {
        uintptr_t start = (uintptr_t)batch->blocks[i];
        size_t capacity = heap_block_size(batch->blocks[i]);
        uintptr_t from = align_down(start, GRANULE), to = align_up(start + capacity, GRANULE);
        uintptr_t last = i ? (uintptr_t)batch->blocks[i - 1] + capacity - 1 : 0;
        bytes += to - from - (align_down(last, GRANULE) == from ? GRANULE : 0);
    }
    return bytes;
}

Test(holes, a_trim_leaves_each_slab_only_the_granules_of_its_live_blocks) {
    start("");
    uint64_t random = 1;
    for (size_t size = 16; size <= SMALL_MAX; size += size / 3) {
        struct batch batch = {.size = size, .count = 2 * MB / size};
        batch_allocate(&batch);
        thin_out(&batch, 2 + 40 * KB / size, &random);
        heap_trim();
        require_valid_heap();
        cr_assert_eq(stats().in_spans, pinned_bytes(&batch), "blocks of %zu bytes", size);
        batch_free(&batch);
        heap_trim();
        cr_assert_eq(stats().mapped, 0);
    }
}

/* No time passes, and nothing may be purged. */
Test(holes, a_growing_heap_uses_them_for_other_sizes) {
    start("purge_delay=never");
    uint64_t random = 2;
    struct batch batches[6];
    for (size_t phase = 0; phase < COUNT_OF(batches); phase++) {
        batches[phase] = (struct batch){.size = 400 + 300 * phase};
        batches[phase].count = 16 * MB / batches[phase].size;
        batch_allocate(&batches[phase]);
        thin_out(&batches[phase], 100, &random);
    }
    cr_assert_lt(stats().in_spans + stats().free_resident, 32 * MB);
    for (size_t phase = 0; phase < COUNT_OF(batches); phase++) batch_free(&batches[phase]);
}

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

/* Blocks of one class then follow each other at equal steps from one slab into another and back. */
static struct batch fill_holes_with_the_same_class(void) {
    struct batch batch = {.size = 256, .count = 8192};
    batch_allocate(&batch);
    for (size_t i = 0; i < batch.count; i++)
        if (i / 16 % 3) heap_free_fast(PARTITION_PLAIN, batch.blocks[i]);
    heap_trim();
    for (size_t i = 0; i < batch.count; i++)
        if (i / 16 % 3) batch.blocks[i] = used_block(batch.size);
    qsort(batch.blocks, batch.count, sizeof *batch.blocks, compare_addresses);
    return batch;
}

Test(holes, blocks_in_and_around_them_can_be_freed_in_address_order_by_any_thread) {
    start("reserve=8M"); /* so that the holes stay dirty, and are used first */
    for (int by_another = 0; by_another < 2; by_another++) {
        struct batch batch = fill_holes_with_the_same_class();
        if (by_another)
            on_new_thread(batch_free, &batch);
        else
            batch_free(&batch);
        heap_trim();
        require_valid_heap();
        cr_assert_eq(stats().in_spans, 0);
    }
}

static char *target;

static void free_target(void) {
    heap_free_fast(PARTITION_PLAIN, target);
    heap_trim();
}

Test(holes, a_second_free_of_a_block_that_one_has_taken_is_caught) {
    start("");
    struct batch batch = {.size = 3000, .count = 200};
    batch_allocate(&batch);
    for (size_t i = 0; i < batch.count; i++)
        if (i % 8) heap_free_fast(PARTITION_PLAIN, batch.blocks[i]);
    heap_trim();
    for (size_t i = 161; i < 168; i++) {
        target = batch.blocks[i];
        struct death death = death_of(free_target);
        cr_assert(death.signal == SIGABRT && strstr(death.said, "double free"), "block %zu: %s", i,
                  death.said);
    }
}
