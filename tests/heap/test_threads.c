/* Blocks that outlive, or are freed away from, the thread that made them. */
#include "fixture.h"
#include "kit/clock.h"
#include "kit/other_thread.h"
#include "kit/random.h"
#include "kit/require.h"

#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

HEAP_SUITE(threads);

static struct batch batch = {.size = 200, .count = 40000};
#define BATCH_BYTES (batch.size * batch.count)
static struct idler idler;

Test(threads, a_producer_gets_back_what_a_consumer_frees) {
    start("purge_delay=never");
    for (int round = 0; round < 10; round++) {
        batch_allocate(&batch);
        on_idler(&idler, batch_free, &batch);
    }
    cr_assert_lt(stats().peak_in_spans, BATCH_BYTES * 5 / 4);
    idler_end(&idler);
}

Test(threads, a_block_of_a_few_kilobytes_is_reused_by_the_thread_that_freed_it) {
    start("");
    struct batch one = {.size = 3000, .count = 1};
    on_idler(&idler, batch_allocate, &one);
    heap_free_fast(PARTITION_PLAIN, one.blocks[0]);
    cr_assert_eq(heap_alloc_fast(PARTITION_PLAIN, one.size), one.blocks[0]);
    idler_end(&idler);
}

static void use_every_class(void *unused) {
    (void)unused;
    for (size_t size = 16; size <= SMALL_MAX; size += size / 8)
        heap_free_fast(PARTITION_PLAIN, used_block(size));
}

Test(threads, an_idle_thread_keeps_no_block_in_any_bin_or_outbox) {
    start("");
    heap_expect_threads();
    struct batch ours = {.size = 48, .count = 10};
    batch_allocate(&ours);
    on_idler(&idler, use_every_class, NULL);
    on_idler(&idler, batch_free, &ours);
    play_for_ms(200);
    cr_assert_gt(stats().cached, 100 * KB);
    play_for_ms(3000);
    cr_assert_eq(stats().cached, 0);
    cr_assert_eq(stats().in_spans, 0);
    on_idler(&idler, use_every_class, NULL);
    idler_end(&idler);
}

/* Replaces `count` blocks of another thread's, with `own` temporaries for each. Returns how many of
 * the new blocks lie in that thread's slabs. */
static size_t blocks_reused(size_t count, size_t own) {
    struct batch theirs = {.size = 48, .count = count};
    on_idler(&idler, batch_allocate, &theirs);
    const struct thread_heap *owner = address_map_span(theirs.blocks[0])->owner;
    size_t reused = 0;
    for (size_t i = 0; i < count; i++) {
        heap_free_fast(PARTITION_PLAIN, theirs.blocks[i]);
        reused += address_map_span(used_block(48))->owner == owner;
        for (size_t j = 0; j < own; j++) heap_free_fast(PARTITION_PLAIN, used_block(100));
    }
    idler_end(&idler);
    return reused;
}

Test(threads, one_that_mostly_frees_the_small_blocks_of_others_reuses_them) {
    start("");
    cr_assert_gt(blocks_reused(20000, 0), 15000);
}

Test(threads, one_that_mostly_frees_its_own_small_blocks_sends_the_others_back) {
    start("");
    cr_assert_eq(blocks_reused(20000, 10), 0);
}

Test(threads, a_trim_reaches_the_slabs_of_an_idle_owner) {
    start("huge_pages=off");
    on_idler(&idler, batch_allocate, &batch);
    batch_free(&batch);
    heap_trim();
    cr_assert_lt(batch_resident(&batch), BATCH_BYTES / 16);
    idler_end(&idler);
}

Test(threads, age_reaches_the_slabs_of_an_idle_owner) {
    start("huge_pages=off");
    on_idler(&idler, batch_allocate, &batch);
    batch_free(&batch);
    play_for_ms(6000);
    cr_assert_lt(batch_resident(&batch), BATCH_BYTES / 16);
    idler_end(&idler);
}

Test(threads, a_thread_reuses_an_idle_owners_memory_before_it_asks_for_more) {
    start("purge_delay=never");
    on_idler(&idler, batch_allocate, &batch);
    batch_free(&batch);
    batch_allocate(&batch);
    cr_assert_lt(stats().peak_in_spans, BATCH_BYTES * 3 / 2);
    idler_end(&idler);
}

Test(threads, nothing_of_an_ended_owner_outlasts_a_trim) {
    start("");
    heap_free(heap_alloc(1));
    on_new_thread(batch_allocate, &batch);
    heap_trim();
    on_new_thread(batch_free, &batch);
    heap_trim();
    cr_assert_eq(stats().mapped, 0);
}

Test(threads, the_holes_that_an_ended_owner_leaves_are_filled_by_others) {
    start("purge_delay=never");
    batch.count *= 4; /* so that the growth that starts a pass is a small part of it */
    heap_free(heap_alloc(1));
    on_new_thread(batch_allocate, &batch);
    for (size_t i = 0; i < batch.count; i += 2) heap_free_fast(PARTITION_PLAIN, batch.blocks[i]);
    for (size_t i = 0; i < batch.count; i += 2) batch.blocks[i] = used_block(batch.size);
    cr_assert_lt(stats().peak_in_spans, BATCH_BYTES * 13 / 10);
    batch_free(&batch);
}

static void use_the_heap(void *unused) {
    (void)unused;
    for (size_t size = 16; size < 256 * KB; size *= 4)
        heap_free_fast(PARTITION_PLAIN, used_block(size));
}

static void require_that_churn_leaves_nothing(job_fn *job) {
    for (int i = 0; i < 100; i++) on_new_thread(job, NULL);
    cr_assert_leq(stats().thread_heaps, 16);
    /* A joined thread may take a moment more to leave the kernel's list. */
    for (int i = 0; i < 10000 && (heap_trim(), stats().mapped); i++) usleep(1000);
    cr_assert_eq(stats().mapped, 0);
}

Test(threads, that_come_and_go_leave_nothing) {
    start("");
    require_that_churn_leaves_nothing(use_the_heap);
}

Test(threads, leave_nothing_when_the_game_has_taken_every_key) {
    pthread_key_t key;
    while (pthread_key_create(&key, NULL) == 0) continue;
    start("");
    require_that_churn_leaves_nothing(use_the_heap);
}

/* TSan lets go of a thread in the last round, and the heap's own destructor must come before. */
enum { LAST_ROUND = PTHREAD_DESTRUCTOR_ITERATIONS - (UNDER_TSAN ? 2 : 0) };

static pthread_key_t late_key;

static void use_the_heap_in_the_last_round(void *round) {
    if ((uintptr_t)round < LAST_ROUND)
        pthread_setspecific(late_key, (void *)((uintptr_t)round + 1));
    else
        use_the_heap(NULL);
}

static void arm_late_key(void *unused) {
    (void)unused;
    pthread_setspecific(late_key, (void *)1);
}

Test(threads, whose_first_call_is_in_their_last_destructor_leave_nothing) {
    start("");
    pthread_key_create(&late_key, use_the_heap_in_the_last_round);
    require_that_churn_leaves_nothing(arm_late_key);
}

Test(threads, a_forked_child_can_free_and_reuse_the_other_threads_memory) {
    start("");
    on_idler(&idler, batch_allocate, &batch);
    heap_before_fork();
    pid_t child = fork();
    heap_after_fork(child == 0);
    if (!child) {
        batch_free(&batch);
        heap_trim();
        _exit(heap_validate() || stats().mapped);
    }
    int status = -1;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
    batch_free(&batch);
    idler_end(&idler);
}

enum { TRADERS = 4, TRADES = 10000, GENERATIONS = 4 };

/* Each exchange pairs with the one before it, and so hands over the block's contents. */
static size_t *_Atomic market[512];
static _Atomic int trading;

static void retire(size_t *block) {
    if (!block) return;
    struct pattern pattern = {(uintptr_t)block, block[0], false};
    REQUIRE(pattern_holds(block + 2, pattern, SIZE_MAX), "%p was changed", (void *)block);
    heap_free_fast(PARTITION_PLAIN, block);
}

static void *trade(void *seed) {
    uint64_t random = (uintptr_t)seed;
    for (int i = 0; i < TRADES; i++) {
        size_t size = random_below(&random, i % 64 ? i % 8 ? 200 : 8 * KB : MB);
        size_t *block = heap_alloc_fast(PARTITION_PLAIN, size + 2 * sizeof *block);
        block[0] = size;
        pattern_write(block + 2, (struct pattern){(uintptr_t)block, size, false});
        retire(atomic_exchange(&market[random_below(&random, COUNT_OF(market))], block));
        if (i % 256 == 0) clock_advance_ms(1);
    }
    trading--;
    return NULL;
}

Test(threads, trade_blocks_and_end_while_another_trims_and_validates) {
    start("purge_delay=5ms,huge_pages=off");
    for (uintptr_t generation = 0; generation < GENERATIONS; generation++) {
        pthread_t threads[TRADERS];
        trading = TRADERS;
        for (uintptr_t i = 0; i < TRADERS; i++)
            pthread_create(&threads[i], NULL, trade, (void *)(generation * TRADERS + i));
        for (; trading; usleep(2000)) {
            heap_trim();
            require_valid_heap();
            cr_assert_leq(stats().in_use, 512 * MB);
        }
        for (int i = 0; i < TRADERS; i++) pthread_join(threads[i], NULL);
    }
    for (size_t i = 0; i < COUNT_OF(market); i++) retire(market[i]);
    heap_trim();
    cr_assert_eq(stats().mapped, 0);
}
