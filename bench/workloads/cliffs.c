/* Patterns on which some allocator is many times slower or larger than the rest. bench/README.md
 * names the reports that some of them come from. */
#include "workload.h"

#include <string.h>
#include <unistd.h>

static size_t size_between(uint64_t *random, size_t least, size_t most) {
    return least + random_below(random, (uint32_t)(most - least));
}

static void *filled_block(size_t size, int byte) {
    void *block = memset(must(malloc(size)), byte, size);
    write_stamp(block, size);
    return block;
}

/* Writes only to the first and the last OS page. */
static size_t stamp_and_drop(void *block, size_t size) {
    write_stamp(must(block), size);
    return drop_block(block);
}

/* Each thread is given a word that holds its index, and leaves its checksum in that word. */
static uint64_t sum_of_threads(void *(*function)(void *), size_t count) {
    pthread_t *threads = scratch(count, sizeof *threads);
    uint64_t *words = scratch(count, sizeof *words), sum = 0;
    for (size_t i = 0; i < count; i++) {
        words[i] = i;
        threads[i] = start_thread(function, &words[i]);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum += words[i];
    }
    return sum;
}

uint64_t run_huge_buffer(void) {
    uint64_t sum = 0;
    for (size_t size = 1100 * MB; size < 1130 * MB; size += 10 * MB)
        sum += drop_block(make_block(size));
    return sum;
}

/* Each search marks a square patch of its grid's cells as visited. */
uint64_t run_path_grids(void) {
    enum { SEARCHES = 3000, PATCH = 24 };
    uint64_t random = 31, sum = 0;
    for (int search = 0; search < SEARCHES; search++) {
        size_t side = size_between(&random, 256, 1025);
        uint32_t *grid = must(calloc(side * side, sizeof *grid));
        size_t top = random_below(&random, side - PATCH);
        size_t left = random_below(&random, side - PATCH);
        for (size_t row = top; row < top + PATCH; row++)
            for (size_t column = left; column < left + PATCH; column++)
                sum += ++grid[row * side + column];
        free(grid);
    }
    if (sum != (uint64_t)SEARCHES * PATCH * PATCH) fail("calloc's block is not zero");
    return sum;
}

uint64_t run_medium_churn(void) {
    enum { LIVE = 4000, STEPS = 1000000 };
    void **blocks = scratch(LIVE, sizeof *blocks);
    uint64_t random = 32, sum = 0;
    for (int step = 0; step < STEPS; step++) {
        size_t size = size_between(&random, 6 * KB, 66 * KB);
        sum += replace_block(&blocks[random_below(&random, LIVE)], size);
    }
    return sum + drop_blocks(blocks, LIVE);
}

/* An allocator that gives memory back during a sleep pays for it in the next burst. */
uint64_t run_sleepy_bursts(void) {
    enum { BURSTS = 4, BLOCKS = 200000, SLEEP_SECONDS = 2 };
    void **blocks = scratch(BLOCKS, sizeof *blocks);
    uint64_t random = 33, sum = 0;
    restart_clock();
    for (int burst = 0; burst < BURSTS; burst++) {
        double asleep = now();
        if (burst) sleep(SLEEP_SECONDS);
        discount_time(now() - asleep);
        for (int i = 0; i < BLOCKS; i++)
            blocks[i] = make_block(i % 400 ? game_size(&random) : spread_size(&random, 32 * KB, 4));
        sum += drop_blocks(blocks, BLOCKS);
    }
    return sum;
}

uint64_t run_buffer_pool(void) {
    enum { LIVE = 20, STEPS = 300 };
    void *blocks[LIVE] = {0};
    uint64_t random = 34, sum = 0;
    for (int step = 0; step < STEPS; step++) {
        void *block = filled_block(size_between(&random, 5 * MB, 25 * MB), 0);
        void **slot = &blocks[random_below(&random, LIVE)];
        sum += drop_block(*slot);
        *slot = block;
    }
    return sum + drop_blocks(blocks, LIVE);
}

uint64_t run_size_ladder(void) {
    uint64_t sum = 0;
    for (size_t size = 16; size < 40 * MB; size += 400) sum += stamp_and_drop(malloc(size), size);
    return sum;
}

uint64_t run_unused_calloc(void) {
    uint64_t sum = 0;
    for (int i = 0; i < 20; i++) sum += stamp_and_drop(calloc(1, 1000 * MB), 1000 * MB);
    return sum;
}

uint64_t run_refill(void) {
    uint64_t sum = 0;
    for (size_t size = 6 * MB; size <= 16 * MB; size += 2 * MB)
        for (int i = 0; i < 60; i++) sum += drop_block(filled_block(size, 1));
    return sum;
}

static void *climb_sizes(void *result) {
    uint64_t sum = 0;
    for (int round = 0; round < 20000; round++)
        for (size_t size = 4 * KB; size <= MB; size *= 4) sum += stamp_and_drop(malloc(size), size);
    *(uint64_t *)result = sum;
    return NULL;
}

uint64_t run_large_threads(void) {
    return sum_of_threads(climb_sizes, 16);
}

enum { STRANDING_THREADS = 10 };
static pthread_barrier_t all_stranding;

/* Freeing in a random order leaves the thread's cache with blocks from all over its memory. */
static void *strand_then_switch(void *result) {
    enum { BYTES = 24 << 20, SMALL = 128, LARGE = 64 << 10 };
    void **blocks = scratch(BYTES / SMALL, sizeof *blocks);
    uint64_t random = *(uint64_t *)result, sum = 0;
    for (size_t i = 0; i < BYTES / SMALL; i++) blocks[i] = make_block(SMALL);
    pthread_barrier_wait(&all_stranding);
    for (size_t left = BYTES / SMALL; left; left--) {
        void **slot = &blocks[random_below(&random, left)];
        sum += drop_block(*slot);
        *slot = blocks[left - 1];
    }
    pthread_barrier_wait(&all_stranding);
    for (size_t i = 0; i < BYTES / LARGE; i++) blocks[i] = make_block(LARGE);
    pthread_barrier_wait(&all_stranding);
    *(uint64_t *)result = sum + drop_blocks(blocks, BYTES / LARGE);
    return NULL;
}

uint64_t run_stranded_caches(void) {
    pthread_barrier_init(&all_stranding, NULL, STRANDING_THREADS);
    return sum_of_threads(strand_then_switch, STRANDING_THREADS);
}
