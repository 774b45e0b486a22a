/* Flags, numbers, ids, and looking at blocks. */
#include "fixture.h"

#include <string.h>

Test(flags, only_live_blocks_made_since_the_flag_count) {
    start_tracking("");
    void *old = sumac_malloc(10);
    cr_assert_eq(sumac_count_unflagged_allocs(), 1);
    sumac_flag_current_allocs();
    cr_assert_eq(sumac_count_unflagged_allocs(), 0);
    void *blocks[] = {sumac_malloc(0), sumac_calloc(3, 5), sumac_aligned_alloc(4096, 1),
                      sumac_malloc(30 << 20)};
    cr_assert_eq(sumac_count_unflagged_allocs(), 4);
    sumac_free(old);
    for (size_t left = 4; left > 0; left--) {
        sumac_free(blocks[left - 1]);
        cr_assert_eq(sumac_count_unflagged_allocs(), left - 1);
    }
}

Test(flags, a_realloc_is_a_new_allocation_even_in_place) {
    start_tracking("");
    char *block = sumac_malloc(100);
    sumac_flag_current_allocs();
    struct sumac_block info = sumac_block_info(sumac_realloc(block, 101));
    cr_assert_eq(info.number, 2);
    cr_assert_eq(info.size, 101);
    cr_assert_eq(info.flags, SUMAC_BLOCK_LIVE | SUMAC_BLOCK_UNFLAGGED | SUMAC_BLOCK_RESIZED);
    cr_assert_eq(sumac_count_unflagged_allocs(), 1);
}

Test(numbers, sumacs_own_work_takes_none) {
    start_tracking("");
    cr_assert_eq(sumac_block_info(sumac_malloc(1)).number, 1);
    sumac_flag_with_label("menu");
    sumac_count_unflagged_allocs();
    sumac_visit_live_allocs(note_block, &(struct seen){0});
    sumac_set_break_alloc(1000);
    sumac_set_break_alloc(0);
    sumac_check_heap();
    sumac_begin_internal();
    sumac_free(sumac_realloc(sumac_malloc(1), 1000));
    sumac_end_internal();
    cr_assert_eq(sumac_block_info(sumac_malloc(1)).number, 2);
}

Test(numbers, an_id_counts_the_allocations_of_its_stack) {
    start_tracking("");
    struct sumac_block first[3], second[3];
    for (volatile int i = 0; i < 3; i++) {
        first[i] = sumac_block_info(sumac_malloc(8));
        second[i] = sumac_block_info(sumac_malloc(8));
    }
    cr_assert_neq(first[0].stack_id, second[0].stack_id);
    for (size_t i = 0; i < 3; i++) {
        cr_assert(first[i].stack_id == first[0].stack_id && first[i].ordinal == i + 1);
        cr_assert(second[i].stack_id == second[0].stack_id && second[i].ordinal == i + 1);
    }
}

Test(info, any_pointer_into_a_live_block_finds_it) {
    start_tracking("");
    const size_t sizes[] = {1, 24, 5000, 100000, 20 << 20};
    for (size_t i = 0; i < 2 * sizeof sizes / sizeof *sizes; i++) {
        size_t size = sizes[i / 2];
        char *block = i % 2 ? sumac_aligned_alloc(256, size) : sumac_malloc(size);
        cr_assert_eq(sumac_usable_size(block), size);
        cr_assert_eq(sumac_block_info(block + size / 2).address, block);
        cr_assert_eq(sumac_block_info(block + size - 1).size, size);
        cr_assert_eq(sumac_block_info(block + size).flags, 0);
        cr_assert_eq(sumac_block_info(block - 1).flags, 0);
        sumac_free(block);
        cr_assert_eq(sumac_block_info(block).flags, 0);
    }
    cr_assert_eq(sumac_block_info(NULL).flags | sumac_block_info(sizes).flags, 0);
}

static __attribute__((noinline)) void *allocate_and_name_caller(void **block) {
    *block = sumac_malloc(1);
    return __builtin_return_address(0);
}

Test(info, a_site_gives_its_return_addresses) {
    start_tracking("");
    void *block, *caller = allocate_and_name_caller(&block), *frames[2];
    cr_assert_eq(sumac_site_stack(sumac_block_info(block).site, frames, 2), 2);
    cr_assert_eq(frames[1], caller);
    cr_assert_eq(sumac_site_stack(UINT32_MAX, frames, 2), 0);
}

Test(info, a_file_name_is_copied) {
    start_tracking("");
    char file[] = "plugin.c";
    struct sumac_block info = sumac_block_info(sumac_malloc_at(5, file, 27));
    memset(file, 'x', sizeof file - 1);
    cr_assert_str_eq(info.file, "plugin.c");
    cr_assert_eq(info.line, 27);
    cr_assert_null(sumac_block_info(sumac_malloc(5)).file);
}

Test(forever, marked_blocks_and_scopes_are_not_counted) {
    start_tracking("");
    char *marked = sumac_malloc(10);
    cr_assert(sumac_mark_forever(marked + 5));
    cr_assert_not(sumac_mark_forever(&marked));
    sumac_begin_forever();
    sumac_begin_forever();
    sumac_end_forever();
    void *scoped = sumac_malloc(10);
    sumac_end_forever();
    marked = sumac_realloc(marked, 5000);
    cr_assert_eq(sumac_count_unflagged_allocs(), 0);
    cr_assert(sumac_block_info(marked).flags & sumac_block_info(scoped).flags &
              SUMAC_BLOCK_FOREVER);
    sumac_free(marked);
    sumac_free(scoped);
    cr_assert(sumac_malloc(10));
    cr_assert_eq(sumac_count_unflagged_allocs(), 1);
}

Test(internal, blocks_are_shown_nowhere) {
    start_tracking("");
    sumac_free(sumac_malloc(1));
    size_t before = bytes_in_use();
    sumac_begin_internal();
    void *block = sumac_malloc(100000);
    sumac_end_internal();
    block = sumac_realloc(block, 300000);
    struct seen seen = {0};
    cr_assert(sumac_visit_live_allocs(note_block, &seen));
    cr_assert_eq(seen.count + sumac_count_unflagged_allocs() + sumac_block_info(block).flags, 0);
    cr_assert_eq(bytes_in_use(), before);
}

Test(visit, blocks_come_in_order_of_allocation) {
    start_tracking("");
    void *flagged = sumac_malloc(70000);
    sumac_flag_current_allocs();
    void *large = sumac_malloc(50000), *small = sumac_malloc(3);
    struct seen live = {0}, unflagged = {0};
    cr_assert(sumac_visit_live_allocs(note_block, &live));
    cr_assert(sumac_visit_unflagged_allocs(note_block, &unflagged));
    cr_assert(live.count == 3 && unflagged.count == 2);
    cr_assert(live.blocks[0].address == flagged && live.blocks[0].flags == SUMAC_BLOCK_LIVE);
    cr_assert(unflagged.blocks[0].address == large && unflagged.blocks[0].size == 50000);
    cr_assert(unflagged.blocks[1].address == small && unflagged.blocks[1].number == 3);
}

Test(visit, an_empty_heap_can_be_visited) {
    start_tracking("");
    struct seen seen = {0};
    cr_assert(sumac_visit_live_allocs(note_block, &seen));
    cr_assert_eq(seen.count, 0);
}

static bool stop_at_once(const struct sumac_block *block, void *seen) {
    return !note_block(block, seen);
}

Test(visit, the_visitor_can_stop) {
    start_tracking("");
    cr_assert(sumac_malloc(1) && sumac_malloc(1));
    struct seen seen = {0};
    cr_assert(sumac_visit_live_allocs(stop_at_once, &seen));
    cr_assert_eq(seen.count, 1);
}

static char *names[4];

static bool free_this_and_next(const struct sumac_block *block, void *seen) {
    sumac_free(block->address);
    sumac_free(names[block->number]);
    for (int i = 0; i < 1000; i++) sumac_free(sumac_calloc(1, 5));
    sumac_trim();
    cr_assert_str_eq(block->address, "name");
    return note_block(block, seen);
}

static void visit_while_freeing(const char *options) {
    start_tracking(options);
    sumac_begin_internal();
    sumac_free(sumac_malloc(1)); /* a thread's first free is never a fast one */
    sumac_end_internal();
    for (size_t i = 0; i < 4; i++) names[i] = sumac_strdup_at("name", NULL, 0);
    struct seen seen = {0};
    cr_assert(sumac_visit_live_allocs(free_this_and_next, &seen));
    cr_assert(seen.count == 2 && seen.blocks[0].number == 1 && seen.blocks[1].number == 3);
    cr_assert_eq(sumac_check_heap() + sumac_count_unflagged_allocs() + bytes_in_use(), 0);
}

Test(visit, the_visitor_may_allocate_and_free) {
    visit_while_freeing("");
}

Test(visit, that_needs_no_quarantine) {
    visit_while_freeing("quarantine=0");
}
