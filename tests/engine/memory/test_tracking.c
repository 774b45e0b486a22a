/* How the engine's blocks look to the tracker: fills, dumps and visits. */
#include "support.h"

#include <sumac/extend.h>

const char sumac_default_options[] = "track=1,control=0";

/* Released scratch is poisoned, so AddressSanitizer must not check these reads. */
__attribute__((no_sanitize_address)) static bool is_filled(const void *block, size_t size,
                                                           uint32_t pattern) {
    for (size_t i = 0; i < size / sizeof pattern; i++)
        if (((const volatile uint32_t *)block)[i] != pattern) return false;
    return true;
}

Test(tracking, scratch_is_filled_when_new_and_when_released) {
    sumac_allocator *all[] = {TEMP, STACK, SOLVER};
    for (size_t i = 0; i < 3; i++) {
        void *block = sumac_block_alloc(all[i], 400);
        cr_assert(is_filled(block, 400, SUMAC_FILL_NEW));
        sumac_block_free(all[i], block, 400);
        cr_assert(is_filled(block, 400, SUMAC_FILL_FREED));
    }
    sumac_mark mark = sumac_stack_mark();
    void *marked = sumac_stack_alloc(200 * KB);
    void *of_the_frame = sumac_frame_alloc(200 * KB);
    sumac_stack_release(mark);
    sumac_end_frame(0);
    cr_assert(is_filled(marked, 200 * KB, SUMAC_FILL_FREED));
    cr_assert(is_filled(of_the_frame, 200 * KB, SUMAC_FILL_FREED));
}

Test(tracking, only_blocks_that_can_leak_are_counted) {
    sumac_flag_current_allocs();
    bool allocated =
        sumac_memory_init(NULL, 0) && sumac_block_alloc(DEBUG, 10) && sumac_frame_alloc(10);
    size_t unseen = sumac_count_unflagged_allocs();
    void *temp = sumac_block_alloc(TEMP, 10);
    allocated &= sumac_block_alloc(HEAP, 10) && sumac_block_alloc(SOLVER, 10);
    allocated &= sumac_stack_alloc(10) != NULL;
    size_t seen = sumac_count_unflagged_allocs();
    sumac_block_free(TEMP, temp, 10);
    sumac_thread_quit();
    size_t left = sumac_count_unflagged_allocs();
    cr_assert(allocated && unseen == 0 && seen == 4 && left == 2, "%zu %zu %zu", unseen, seen,
              left);
}

struct search {
    const void *address;
    struct sumac_block found;
};

static bool look_for(const struct sumac_block *block, void *context) {
    struct search *search = context;
    if (block->address == search->address) search->found = *block;
    return true;
}

static const void *called_from;

__attribute__((noinline)) static void *allocate_somewhere(sumac_allocator *allocator) {
    called_from = __builtin_return_address(0);
    return memset(sumac_block_alloc(allocator, 123), 0, 123);
}

Test(tracking, a_visit_gives_each_blocks_pointer_size_and_stack) {
    sumac_allocator *all[] = {HEAP, TEMP, STACK, SOLVER, FRAME};
    for (size_t i = 0; i < 5; i++) {
        struct search search = {.address = allocate_somewhere(all[i])};
        cr_assert(sumac_visit_live_allocs(look_for, &search));
        cr_assert_eq(search.found.size, 123);
        void *frames[4];
        size_t count = sumac_site_stack(search.found.site, frames, 4);
        cr_assert(memmem(frames, count * sizeof *frames, &called_from, sizeof called_from));
        sumac_block_free(all[i], (void *)search.address, 123);
    }
}
