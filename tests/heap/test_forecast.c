/* Which new memory the heap faults in before the game touches it. The clock moves only when told
 * to, so every thread here is quick enough to be loading in bulk. The heap is told that there is a
 * background thread, so that it faults in only huge OS pages. */
#include "fixture.h"
#include "kit/clock.h"

#include <string.h>

HEAP_SUITE(forecast);

#define BLOCK (256 * KB)

static void start_beside_a_background_thread(void) {
    start("");
    background_state = BACKGROUND_AWAKE;
}

/* Returns how many bytes of 64 MB of blocks were resident before `use` got them. */
static size_t prefaulted_while(void (*use)(char *block), bool zeroed) {
    size_t bytes = 0;
    for (size_t taken = 0; taken < 64 * MB; taken += BLOCK) {
        char *block = zeroed ? heap_alloc_from(&default_heap, PARTITION_PLAIN, BLOCK,
                                               HEAP_ALIGNMENT, BLOCK_ZEROED)
                             : heap_alloc(BLOCK);
        bytes += resident(block + GRANULE, BLOCK - 2 * GRANULE);
        use(block);
    }
    return bytes;
}

static void fill(char *block) {
    memset(block, 1, BLOCK);
}

static void write_both_ends(char *block) {
    memset(block, 1, BLOCK / 8);
    memset(block + BLOCK - BLOCK / 8, 1, BLOCK / 8);
}

static void read_all(char *block) {
    for (size_t at = 0; at < BLOCK; at += GRANULE) (void)*(volatile char *)(block + at);
}

static void fill_and_wait(char *block) {
    fill(block);
    clock_advance_ms(1);
}

static void fill_among_temporaries(char *block) {
    fill(block);
    for (int i = 0; i < 2000; i++)
        heap_free_fast(PARTITION_PLAIN, heap_alloc_fast(PARTITION_PLAIN, 32));
}

static void fill_and_sleep(char *block) {
    fill(block);
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

/* A window in which the machine runs another process does not count, so a busy machine needs more.
 */
static bool becomes_prefaulted(bool zeroed) {
    for (int attempt = 0; attempt < 8; attempt++)
        if (prefaulted_while(fill, zeroed) > 16 * MB) return true;
    return false;
}

Test(forecast, blocks_that_a_loader_fills_are_faulted_in_for_it) {
    start_beside_a_background_thread();
    cr_assert(becomes_prefaulted(false));
    cr_assert(becomes_prefaulted(true));
}

Test(forecast, blocks_that_are_written_only_at_their_ends_are_not) {
    start_beside_a_background_thread();
    cr_assert_eq(prefaulted_while(write_both_ends, false), 0);
}

Test(forecast, blocks_that_are_only_read_are_not) {
    start_beside_a_background_thread();
    cr_assert_eq(prefaulted_while(read_all, true), 0);
}

Test(forecast, blocks_that_turn_sparse_waste_a_bounded_amount) {
    start_beside_a_background_thread();
    cr_assert(becomes_prefaulted(false));
    cr_assert_leq(prefaulted_while(write_both_ends, false), 36 * MB);
    cr_assert_eq(prefaulted_while(write_both_ends, false), 0);
}

Test(forecast, a_thread_that_takes_its_time_is_not_a_loader) {
    start_beside_a_background_thread();
    cr_assert_eq(prefaulted_while(fill_and_wait, false), 0);
}

Test(forecast, a_lone_thread_that_takes_its_time_gets_dense_blocks_as_small_os_pages) {
    start("");
    cr_assert_eq(prefaulted_while(write_both_ends, true), 0);
    cr_assert_gt(prefaulted_while(fill_and_wait, false), 48 * MB);
}

Test(forecast, a_thread_that_frees_many_blocks_is_not_a_loader) {
    start_beside_a_background_thread();
    cr_assert_eq(prefaulted_while(fill_among_temporaries, false), 0);
}

Test(forecast, a_thread_that_sleeps_is_not_a_loader) {
    start_beside_a_background_thread();
    cr_assert_eq(prefaulted_while(fill_and_sleep, false), 0);
}

Test(forecast, a_loader_that_starts_running_frames_gets_no_more) {
    start_beside_a_background_thread();
    cr_assert(becomes_prefaulted(false));
    clock_advance_ms(16);
    cr_assert_leq(prefaulted_while(fill_and_wait, false), HUGE_OS_PAGE);
}
