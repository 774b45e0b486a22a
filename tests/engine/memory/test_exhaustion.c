/* What happens when the heap reaches its limit. */
#include "support.h"

const char sumac_default_options[] = "limit=64M";

/* Allocates all the memory that is left, and returns the blocks as a list. */
static void *exhaust(void) {
    void *list = NULL;
    for (size_t size = MB; size >= 16; size -= size / 8)
        for (void **block; (block = sumac_malloc(size)); list = block) *block = list;
    return list;
}

static void free_filler(void *list) {
    for (void *next; list; list = next) {
        next = *(void **)list;
        sumac_free(list);
    }
}

struct pressure {
    void *filler;
    int calls;
    size_t scratch_when_asked;
};

static bool release_filler(size_t size, void *context) {
    struct pressure *pressure = context;
    (void)size;
    pressure->calls++;
    pressure->scratch_when_asked = stats_of(SOLVER).reserved + stats_of(FRAME).reserved;
    bool had_any = pressure->filler;
    free_filler(pressure->filler);
    pressure->filler = NULL;

    /* A real callback uses the engine, from inside the call that is growing it. */
    sumac_stack_free(sumac_stack_alloc(MB), MB);
    sumac_block_free(TEMP, sumac_block_alloc(TEMP, MB), MB);
    sumac_block_free(SOLVER, sumac_block_alloc(SOLVER, MB), MB);
    sumac_frame_alloc(16);
    sumac_memory_collect(SUMAC_COLLECT_ALL);
    return had_any;
}

Test(exhaustion, idle_scratch_is_collected_before_the_game_is_asked) {
    struct pressure pressure = {0};
    sumac_set_low_memory_callback(release_filler, &pressure);
    sumac_block_free(SOLVER, sumac_block_alloc(SOLVER, 14 * MB), 14 * MB);
    sumac_block_free(TEMP, sumac_block_alloc(TEMP, 14 * MB), 14 * MB);
    sumac_stack_free(sumac_stack_alloc(14 * MB), 14 * MB);
    cr_assert(sumac_frame_alloc(14 * MB));
    sumac_end_frame(0);
    void *block = sumac_malloc(54 * MB);
    cr_assert(block && pressure.calls == 0);
    sumac_free(block);
}

Test(exhaustion, every_allocator_collects_then_asks_then_retries) {
    sumac_allocator *all[] = {HEAP, TEMP, STACK, SOLVER, DEBUG, FRAME};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        sumac_set_low_memory_callback(NULL, NULL);
        sumac_memory_quit();
        struct pressure pressure = {.filler = exhaust()};
        sumac_set_low_memory_callback(release_filler, &pressure);
        void *block = sumac_block_alloc(all[i], 8 * MB);
        cr_assert(block && pressure.calls == 1 && !pressure.scratch_when_asked, "allocator %zu", i);
        memset(block, 1, 8 * MB);
        sumac_block_free(all[i], block, 8 * MB);
    }
}

Test(exhaustion, a_callback_can_use_scratch_while_it_grows) {
    sumac_allocator *all[] = {TEMP, STACK, SOLVER, FRAME};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        sumac_set_low_memory_callback(NULL, NULL);
        void *older = memset(sumac_block_alloc(all[i], KB), 5, KB);
        struct pressure pressure = {.filler = exhaust()};
        sumac_set_low_memory_callback(release_filler, &pressure);
        void *block = sumac_block_alloc(all[i], 8 * MB);
        cr_assert(block && pressure.calls == 1, "allocator %zu", i);
        memset(block, 1, 8 * MB);
        cr_assert(is_all(older, KB, 5));
        sumac_block_free(all[i], block, 8 * MB);
        sumac_block_free(all[i], older, KB);
        cr_assert(all[i] == FRAME || stats_of(all[i]).in_use == 0);
    }
}

Test(exhaustion, scratch_fails_only_when_the_heap_is_full_and_loses_nothing) {
    sumac_allocator *all[] = {TEMP, STACK, SOLVER, FRAME};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        void *blocks[64];
        size_t count = 0;
        while ((blocks[count] = sumac_block_alloc(all[i], MB))) {
            memset(blocks[count], (int)count, MB);
            REQUIRE(++count < 64);
        }
        size_t most = count;
        while (count--) {
            REQUIRE(is_all(blocks[count], MB, count));
            sumac_block_free(all[i], blocks[count], MB);
        }
        cr_assert_geq(most, 52, "allocator %zu gave %zu MB", i, most);
    }
}

Test(exhaustion, a_threads_first_call_can_fail_and_a_later_one_work) {
    void *filler = exhaust();
    sumac_mark mark = sumac_stack_mark();
    bool all_failed = !sumac_stack_alloc(4 * KB) && !sumac_frame_alloc(4 * KB) &&
                      !sumac_block_alloc(TEMP, 4 * KB) && !sumac_thread_init();
    sumac_stack_release(mark);
    sumac_end_frame(0);
    free_filler(filler);
    cr_assert(all_failed);
    cr_assert(sumac_stack_alloc(16) && sumac_frame_alloc(16) && sumac_thread_init());
}
