/* Random calls, on several threads, against what each thread knows of its blocks. */
#include "fixture.h"
#include "track/blocks/live.h"
#include "track/threads/safepoint.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

enum { WORKERS = 3, SLOTS = 256 };

/* A block starts with its size, and holds the low byte of that everywhere else. */
static size_t *_Atomic slots[SLOTS];
static _Atomic int working;

#define MUST(condition)                                                                            \
    if (!(condition)) cr_assert_fail(#condition)

static bool is_whole(const size_t *block, size_t readable) {
    const unsigned char *bytes = (const unsigned char *)block;
    size_t last = min_size(*block, readable) - 1;
    return last < sizeof *block || (bytes[sizeof *block] & bytes[last]) == (unsigned char)*block;
}

static size_t *replace(size_t *block, uint64_t *random) {
    size_t most = next_random(random) % 64 ? 300 : 200000;
    size_t size = sizeof(size_t) + next_random(random) % most;
    uint64_t choice = next_random(random) % 8;
    MUST(!block || (is_whole(block, SIZE_MAX) && sumac_usable_size(block) == *block));
    if (choice < 2 && block) {
        block = sumac_realloc(block, size);
        MUST(block && is_whole(block, size));
    } else {
        sumac_free(block);
        block = choice == 2   ? sumac_aligned_alloc((size_t)32 << size % 9, size)
                : choice == 3 ? sumac_calloc(1, size)
                              : sumac_malloc(size);
        MUST(block && (choice != 3 || !(*block | ((char *)block)[size - 1])));
    }
    memset(block, (int)size, size);
    *block = size;
    return block;
}

static void *work(void *steps) {
    static _Atomic uint64_t seeds;
    uint64_t random = ++seeds;
    sumac_set_tag(sumac_tag_named("model"));
    for (uintptr_t step = 0; step < (uintptr_t)steps; step++) {
        size_t *_Atomic *slot = &slots[next_random(&random) % SLOTS];
        size_t *block = replace(atomic_exchange(slot, NULL), &random);
        sumac_free(atomic_exchange(slot, block));
    }
    working--;
    return NULL;
}

static void add_up(const struct block *block, void *context) {
    struct block_totals *sum = context;
    sum->live_blocks++;
    sum->live_bytes += block->size;
}

/* With the world stopped, the heap and the threads' counts must agree. */
static struct block_totals take_census(void) {
    struct block_totals walked = {0}, counted;
    MUST(stop_the_world());
    blocks_each(false, add_up, &walked);
    blocks_get_totals(&counted);
    resume_the_world();
    MUST(walked.live_blocks == counted.live_blocks && walked.live_bytes == counted.live_bytes);
    return walked;
}

static bool is_in_order(const struct sumac_block *block, void *last_number) {
    MUST(block->number > *(uint64_t *)last_number);
    *(uint64_t *)last_number = block->number;
    return true;
}

static void look_around(unsigned round) {
    MUST(take_census().live_blocks <= SLOTS + WORKERS);
    MUST(sumac_visit_live_allocs(is_in_order, &(uint64_t){0}));
    if (round % 8 == 1) MUST(sumac_check_heap() == 0);
    if (round % 8 == 3) sumac_flag_current_allocs();
    if (round % 32 == 5) sumac_trim();
}

static void run_model(const char *options, uintptr_t steps) {
    start_tracking(options);
    /* Twice, so that the second workers inherit the records of the first. */
    for (int generation = 0; generation < 2; generation++) {
        pthread_t threads[WORKERS];
        working = WORKERS;
        for (int i = 0; i < WORKERS; i++)
            MUST(pthread_create(&threads[i], NULL, work, (void *)steps) == 0);
        for (unsigned round = 0; working && round < 100; round++) {
            look_around(round);
            sched_yield();
        }
        for (int i = 0; i < WORKERS; i++) pthread_join(threads[i], NULL);
    }
    size_t bytes = 0;
    for (size_t i = 0; i < SLOTS; i++) bytes += slots[i] ? *slots[i] : 0;
    cr_assert_eq(take_census().live_bytes, bytes);
    cr_assert_eq(stats_of(sumac_tag_named("model")).live_bytes, bytes);
    for (size_t i = 0; i < SLOTS; i++) sumac_free(slots[i]);
    cr_assert_eq(take_census().live_blocks + sumac_check_heap(), 0);
}

Test(model, with_the_default_checks) {
    run_model("", 20000);
}

Test(model, with_a_tiny_quarantine) {
    run_model("quarantine=20K,free_stacks=all", 10000);
}

Test(model, with_no_quarantine_or_fills) {
    run_model("quarantine=0,fill=0", 10000);
}

Test(model, with_guard_pages) {
    run_model("guard_pages=100-150000,quarantine=1M", 2000);
}
