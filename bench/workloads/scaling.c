/* Heaps of a given size, for callgrind to count the instructions of the calls made by
 * counted_calls. Blocks are not touched, because only the allocator's instructions matter. */
#include "workload.h"

struct churn {
    void **slots;
    uint32_t count;
    size_t (*size)(uint64_t *random);
    uint64_t random;
};

static inline __attribute__((always_inline)) void churn(struct churn *heap, size_t *sizes,
                                                        uint32_t steps) {
    for (uint32_t step = 0; step < steps; step++) {
        void **slot = &heap->slots[random_below(&heap->random, heap->count)];
        free(*slot);
        *slot = must(malloc(sizes[step]));
    }
}

/* Not static, so that it keeps this name. */
__attribute__((noinline)) void counted_calls(struct churn *heap, size_t *sizes, uint32_t steps) {
    churn(heap, sizes, steps);
}

static size_t *draw_sizes(struct churn *heap, uint32_t count) {
    size_t *sizes = scratch(count, sizeof *sizes);
    for (uint32_t i = 0; i < count; i++) sizes[i] = heap->size(&heap->random);
    return sizes;
}

/* As many blocks as there are get replaced first, so that the count is of a settled heap. */
static uint64_t settle_and_count(struct churn *heap, uint32_t steps) {
    churn(heap, draw_sizes(heap, heap->count), heap->count);
    counted_calls(heap, draw_sizes(heap, steps), steps);
    report("calls", 2.0 * steps);
    return 0;
}

static struct churn fill_heap(uint32_t count, size_t (*size)(uint64_t *random)) {
    struct churn heap = {scratch(count, sizeof(void *)), count, size, 13};
    for (uint32_t i = 0; i < count; i++) heap.slots[i] = must(malloc(size(&heap.random)));
    return heap;
}

uint64_t run_live_blocks(void) {
    struct churn heap = fill_heap(count_argument(10000000), game_size);
    return settle_and_count(&heap, 200000);
}

static size_t mesh_size(uint64_t *random) {
    return spread_size(random, 80 * KB, 2);
}

/* Every other block is freed, which leaves holes that cannot merge. A few blocks then come and go
 * among them. */
uint64_t run_free_spans(void) {
    struct churn holes = fill_heap(2 * count_argument(100000), mesh_size);
    for (uint32_t i = 0; i < holes.count; i += 2) free(holes.slots[i]);
    struct churn heap = fill_heap(200, mesh_size);
    return settle_and_count(&heap, 20000);
}

/* Not static, so that it keeps this name. */
__attribute__((noinline)) void counted_bursts(void **blocks, size_t count, size_t size,
                                              size_t rounds) {
    while (rounds--) {
        for (size_t i = 0; i < count; i++) *(volatile char *)(blocks[i] = malloc(size)) = 1;
        for (size_t i = 0; i < count; i++) free(blocks[i]);
    }
}

/* Makes COUNTxSIZE blocks and frees them in the same order, until two million are done. */
uint64_t run_burst(void) {
    enum { BLOCKS = 2000000 };
    char *rest;
    size_t count = strtoul(workload_argument, &rest, 10);
    size_t size = *rest == 'x' ? strtoul(rest + 1, NULL, 10) : 0;
    if (!count || count > BLOCKS || !size) fail("give COUNTxSIZE, such as 1600x32");
    size_t rounds = BLOCKS / count;
    counted_bursts(scratch(count, sizeof(void *)), count, size, rounds);
    report("blocks", (double)(rounds * count));
    return 0;
}
