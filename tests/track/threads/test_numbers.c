/* Allocation numbers among threads. */
#include "../fixture.h"
#include "kit/other_thread.h"
#include "track/threads/numbers.h"

enum { THREADS = 3 };
static struct idler idlers[THREADS];

struct run {
    size_t length;
    uint64_t first, last;
};

static void allocate_run(void *context) {
    struct run *run = context;
    for (size_t i = 0; i < run->length; i++) {
        void *block = sumac_malloc(8);
        run->last = sumac_block_info(block).number;
        if (!i) run->first = run->last;
        sumac_free(block);
    }
}

static struct run run_on(size_t thread, size_t length) {
    struct run run = {.length = length};
    on_idler(&idlers[thread], allocate_run, &run);
    return run;
}

Test(numbers, one_thread_has_no_gaps_whatever_flags_and_frames_come_between) {
    start_tracking("");
    uint64_t random = 1, made = 0;
    for (int turn = 0; turn < 200; turn++) {
        struct run run = run_on(0, 1 + next_random(&random) % 300);
        cr_assert(run.first == made + 1 && run.last == made + run.length);
        made = run.last;
        (turn % 2 ? sumac_flag_current_allocs : sumac_mark_frame)();
    }
}

/* Threads take turns, as a game and its loader do. */
static uint64_t take_turns(bool with_flags) {
    uint64_t random = 2, last = 0;
    for (int turn = 0; turn < 3000; turn++) {
        struct run run = run_on(turn % THREADS, 1 + next_random(&random) % (turn % 8 ? 20 : 900));
        cr_assert_gt(run.first, last, "numbers fell at turn %d", turn);
        last = run.last;
        if (with_flags && turn % 7 == 0) sumac_flag_current_allocs();
    }
    return last;
}

Test(numbers, threads_that_take_turns_get_rising_numbers_that_flags_do_not_shift) {
    start_tracking("");
    take_turns(false); /* each later round starts from the same state */
    uint64_t first = take_turns(false), second = take_turns(false), third = take_turns(true);
    cr_assert_eq(third - second, second - first);
    cr_assert_lt(numbers_given(), third, "no thread took a range");
}

static void make_threads_independent(void) {
    for (int turn = 0; turn < 4000; turn++) run_on(turn % THREADS, 1);
}

static void *kept;

static void keep_one(void *unused) {
    (void)unused;
    kept = sumac_malloc(8);
}

Test(numbers, a_flag_divides_the_blocks_of_threads_that_keep_their_ranges) {
    start_tracking("");
    make_threads_independent();
    uint64_t random = 3, falls = 0, last = 0;
    size_t since_flag = 0;
    for (int turn = 0; turn < 2000; turn++) {
        on_idler(&idlers[next_random(&random) % THREADS], keep_one, NULL);
        struct sumac_block block = sumac_block_info(kept);
        falls += block.number < last;
        last = block.number;
        cr_assert(block.flags & SUMAC_BLOCK_UNFLAGGED);
        since_flag++;
        if (next_random(&random) % 50) continue;
        cr_assert_eq(sumac_count_unflagged_allocs(), since_flag);
        sumac_flag_current_allocs();
        since_flag = 0;
    }
    cr_assert_gt(falls, 100, "the threads still contend for every number");
    cr_assert_eq(numbers_given(), 6000);
}
