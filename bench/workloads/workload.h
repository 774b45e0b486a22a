/* What the workloads share: random numbers, the sizes that games ask for, and blocks that are
 * written when they are made and checked when they are freed.
 *
 * A workload keeps its own tables in scratch memory, so that the allocator under test sees only
 * the calls that are meant. It returns a checksum that is the same on every allocator. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)

enum { CACHE_LINE = 64, TOUCH_STEP = 4096, DENSE_BYTES = 1024, GAME_SIZE_COUNT = 4096 };

extern uint16_t game_sizes[GAME_SIZE_COUNT];

/* The word after the workload's name on the command line, or "". */
extern const char *workload_argument;
unsigned count_argument(unsigned most);

__attribute__((noreturn)) void fail(const char *what);
double now(void);
size_t resident_bytes(void);
void *scratch(size_t count, size_t size);
pthread_t start_thread(void *(*function)(void *), void *argument);

/* Adds a figure to the workload's result. */
void report(const char *name, double value);

/* Reports percentiles of frame times, which it sorts. */
void report_frames(double *times, size_t count);

/* Leaves what came before out of the reported time. */
void restart_clock(void);
void discount_time(double seconds);

static inline uint32_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 32);
}

static inline uint32_t random_below(uint64_t *state, uint32_t bound) {
    return (uint32_t)((uint64_t)next_random(state) * bound >> 32);
}

static inline size_t game_size(uint64_t *state) {
    return game_sizes[random_below(state, GAME_SIZE_COUNT)];
}

/* A size from `least` up to least << doublings, with each doubling as likely as the next. */
static inline size_t spread_size(uint64_t *state, size_t least, unsigned doublings) {
    size_t low = least << random_below(state, doublings);
    return low + random_below(state, (uint32_t)low);
}

struct stamp {
    uint32_t size;
    uint32_t inverse;
};

/* Writes to each cache line of a block's first KB, as a constructor would, and to each OS page
 * after that. Filling every byte would measure memset. */
static inline void touch(char *block, size_t from, size_t size) {
    size_t at = from;
    for (; at < size && at < DENSE_BYTES; at += CACHE_LINE) block[at] = 1;
    for (; at < size; at += TOUCH_STEP) block[at] = 1;
}

/* The size is at least sizeof(struct stamp). */
static inline void write_stamp(void *block, size_t size) {
    ((char *)block)[size - 1] = (char)(~size >> 24);
    ((struct stamp *)block)->size = (uint32_t)size;
    ((struct stamp *)block)->inverse = ~(uint32_t)size;
}

static inline size_t checked_size(const void *block) {
    const struct stamp *stamp = (const struct stamp *)block;
    if (stamp->size != ~stamp->inverse) fail("a live block was overwritten");
    return stamp->size;
}

static inline void *must(void *block) {
    if (!block) fail("out of memory");
    return block;
}

static inline void *initialise(void *block, size_t size) {
    touch((char *)must(block), CACHE_LINE, size);
    write_stamp(block, size);
    return block;
}

static inline void *make_block(size_t size) {
    return initialise(malloc(size), size);
}

/* Returns the block's size, for the checksum. */
static inline size_t drop_block(void *block) {
    if (!block) return 0;
    size_t size = checked_size(block);
    free(block);
    return size;
}

static inline size_t replace_block(void **slot, size_t size) {
    size_t dropped = drop_block(*slot);
    *slot = make_block(size);
    return dropped;
}

uint64_t drop_blocks(void **slots, size_t count);

uint64_t run_entities(void);
uint64_t run_temporaries(void);
uint64_t run_trees(void);
uint64_t run_strings(void);
uint64_t run_maps(void);
uint64_t run_jobs(void);
uint64_t run_short_threads(void);
uint64_t run_threads(void);
uint64_t run_false_sharing(void);
uint64_t run_idle_threads(void);
uint64_t run_levels(void);
uint64_t run_level_trim(void);
uint64_t run_level_decay(void);
uint64_t run_level_cycles(void);
uint64_t run_heap_levels(void);
uint64_t run_many_heaps(void);
uint64_t run_heap_cycles(void);
uint64_t run_heap_calls(void);
uint64_t run_tagged_threads(void);
uint64_t run_buffers(void);
uint64_t run_meshes(void);
uint64_t run_textures(void);
uint64_t run_growth(void);
uint64_t run_zeroed(void);
uint64_t run_aligned(void);
uint64_t run_huge_buffer(void);
uint64_t run_path_grids(void);
uint64_t run_medium_churn(void);
uint64_t run_sleepy_bursts(void);
uint64_t run_buffer_pool(void);
uint64_t run_size_ladder(void);
uint64_t run_unused_calloc(void);
uint64_t run_refill(void);
uint64_t run_large_threads(void);
uint64_t run_stranded_caches(void);
uint64_t run_frames(void);
uint64_t run_streaming(void);
uint64_t run_generated(void);
uint64_t run_burst(void);
uint64_t run_replay(void);
uint64_t run_live_blocks(void);
uint64_t run_free_spans(void);
uint64_t run_deep(void);
uint64_t run_new_stacks(void);
uint64_t run_block_overhead(void);
uint64_t run_hold(void);

#ifdef __cplusplus
}
#endif
