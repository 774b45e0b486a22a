/* Large blocks: pages, best fit, splitting, merging and growth. */
#include "fixture.h"
#include "kit/random.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

HEAP_SUITE(spans);

/* Past any cache, into the tree. */
static void release(void *block) {
    cr_assert(heap_free(block));
    heap_collect_thread();
}

Test(spans, nothing_is_mapped_until_the_first_block) {
    start("");
    cr_assert_eq(stats().mapped, 0);
    heap_alloc(1);
    cr_assert_geq(stats().mapped, 8 * MB);
    cr_assert_eq(stats().pages, 1);
}

Test(spans, min_page_size_is_the_least_that_is_mapped) {
    start("min_page_size=50M");
    heap_alloc(1);
    cr_assert_geq(stats().mapped, 50 * MB);
    heap_alloc(45 * MB);
    cr_assert_eq(stats().pages, 1);
    heap_alloc(10 * MB);
    cr_assert_geq(stats().mapped, 100 * MB);
}

Test(spans, a_block_is_split_off_and_the_rest_stays_free) {
    start("");
    char *first = span_block(MB), *second = span_block(2 * MB);
    cr_assert_eq(second, first + MB);
    cr_assert_eq(stats().free_spans, 1);
    cr_assert_eq(stats().largest_free, stats().mapped - 3 * MB);
}

Test(spans, a_freed_block_merges_with_both_neighbours_in_any_order) {
    start("");
    const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    char *blocks[3];
    for (int i = 0; i < 3; i++) blocks[i] = span_block(MB);
    char *lowest = blocks[0];
    span_block(MB);
    for (size_t order = 0; order < COUNT_OF(orders); order++) {
        for (int i = 0; i < 3; i++) release(blocks[orders[order][i]]);
        cr_assert_eq(stats().free_spans, 2, "order %zu", order);
        char *whole = span_block(3 * MB);
        cr_assert_eq(whole, lowest);
        release(whole);
        for (int i = 0; i < 3; i++) blocks[i] = span_block(MB);
    }
}

struct fit {
    size_t wanted;
    struct heap_span best;
};

static void find_best_fit(const struct heap_span *span, void *context) {
    struct fit *fit = context;
    bool fits = span->kind == HEAP_SPAN_FREE && span->size >= fit->wanted;
    if (fits && (!fit->best.size || span->size < fit->best.size)) fit->best = *span;
}

Test(spans, the_smallest_free_span_that_fits_is_chosen_and_of_equals_the_lowest) {
    start("min_page_size=256M,purge_delay=never,huge_pages=off");
    release(span_block(256 * MB)); /* so that no span is preferred for being resident */
    char *blocks[64] = {0};
    uint64_t random = 1;
    for (int step = 0; step < 2000; step++) {
        char **block = &blocks[random_below(&random, COUNT_OF(blocks))];
        if (*block) release(*block);
        struct fit fit = {.wanted = MB + random_below(&random, 8) * MB / 4};
        heap_each_span(ALL_PARTITIONS, find_best_fit, &fit);
        *block = span_block(fit.wanted);
        cr_assert_eq(*block, fit.best.start, "step %d", step);
    }
}

Test(spans, resident_memory_is_preferred_to_a_closer_fit_that_is_purged) {
    start("min_page_size=16M");
    char *purged = used_span_block(MB);
    span_block(MB);
    char *warm = used_span_block(2 * MB);
    span_block(MB);
    release(purged);
    heap_trim();
    release(warm);
    cr_assert_eq(span_block(MB), warm);
}

Test(spans, a_block_grows_in_place_as_far_as_its_free_neighbour_reaches) {
    start("");
    char *block = used_span_block(MB), *neighbour = span_block(2 * MB),
         *blocker = used_span_block(MB);
    cr_assert_null(heap_resize(block, 2 * MB, true));
    release(neighbour);
    cr_assert_eq(heap_resize(block, 2 * MB, false), block);
    cr_assert_null(heap_resize(block, 3 * MB + 1, true));
    cr_assert_eq(heap_resize(block, 3 * MB, false), block);
    memset(block + MB, 1, 2 * MB);
    cr_assert(is_intact(block, MB) && is_intact(blocker, MB));
}

Test(spans, a_block_that_shrinks_gives_its_tail_back) {
    start("");
    char *block = used_span_block(4 * MB);
    span_block(MB);
    cr_assert_eq(heap_resize(block, MB, false), block);
    cr_assert_eq(stats().in_use, 2 * MB);
    cr_assert_eq(span_block(3 * MB), block + MB);
    cr_assert(is_intact(block, MB));
}

static void note_page_end(const struct heap_span *span, void *end) {
    *(char **)end = span->page_start + span->page_size;
}

Test(spans, a_huge_block_that_is_hemmed_in_moves_without_being_copied) {
    start("huge_pages=off");
    char *block = heap_alloc_from(&default_heap, PARTITION_PLAIN, 100 * MB, HEAP_ALIGNMENT,
                                  BLOCK_GROWING),
         *end;
    memset(block, 1, MB);
    block[100 * MB - 1] = 2;
    heap_each_span(ALL_PARTITIONS, note_page_end, &end);
    /* Fails only if something is there already, which serves as well. */
    (void)!mmap(end, (size_t)getpagesize(), PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

    cr_assert_null(heap_resize(block, 300 * MB, false));
    char *moved = heap_resize(block, 300 * MB, true);
    cr_assert(moved && moved != block);
    cr_assert_lt(resident(moved, 300 * MB), 8 * MB);
    cr_assert(moved[0] == 1 && moved[MB - 1] == 1 && moved[100 * MB - 1] == 2);
    moved[300 * MB - 1] = 3;
    cr_assert_eq(stats().pages, 1);
    cr_assert_eq(heap_locate(block, &(struct heap_block){0}), HEAP_FOREIGN);
}

Test(spans, a_huge_block_that_has_shrunk_grows_again_past_its_page) {
    start("huge_pages=off");
    char *block = span_block(100 * MB);
    block[0] = block[90 * MB] = 1;
    cr_assert_eq(heap_resize(block, 70 * MB, true), block);
    block = heap_resize(block, 200 * MB, true);
    cr_assert(block && block[0] == 1);
    cr_assert_eq(stats().free_resident, 0);
}

Test(spans, a_huge_block_whose_protection_the_game_has_split_is_left_whole) {
    start("");
    char *block = span_block(100 * MB);
    block[0] = block[60 * MB] = 1;
    cr_assert_eq(mprotect(block + 50 * MB, MB, PROT_READ), 0);
    char *moved = heap_resize(block, 300 * MB, true);
    if (moved) block = moved;
    cr_assert(block[0] == 1 && block[60 * MB] == 1);
    cr_assert_geq(heap_block_size(block), moved ? 300 * MB : 100 * MB);
}

Test(spans, a_heap_that_grows_stays_one_page_and_maps_little_ahead) {
    if (sizeof(void *) < 8) cr_skip_test("there are not that many addresses");
    start("");
    char *blocks[100];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = span_block(3 * MB);
    cr_assert_eq(stats().pages, 1);
    cr_assert_leq(stats().mapped, 308 * MB);
    for (size_t i = 1; i < COUNT_OF(blocks); i++) release(blocks[i]);
    char *whole = span_block(297 * MB);
    cr_assert_eq(whole, blocks[1]);
    release(whole);
    heap_trim();
    cr_assert_eq(stats().mapped, 8 * MB);
}

Test(spans, a_block_at_the_end_of_the_heap_grows_in_place_past_its_page) {
    if (sizeof(void *) < 8) cr_skip_test("there are not that many addresses");
    start("");
    span_block(MB);
    char *block = used_span_block(MB);
    cr_assert_eq(heap_resize(block, 100 * MB, false), block);
    cr_assert(is_intact(block, MB));
    block[100 * MB - 1] = 1;
}

Test(spans, a_mapping_of_the_games_at_the_end_of_a_page_is_left_alone) {
    start("");
    char *end;
    span_block(MB);
    heap_each_span(ALL_PARTITIONS, note_page_end, &end);
    char *theirs = mmap(end, MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(theirs, 7, MB);
    for (int i = 0; i < 8; i++) used_span_block(3 * MB);
    cr_assert(theirs[0] == 7 && memcmp(theirs, theirs + 1, MB - 1) == 0);
}

Test(spans, a_block_that_shrinks_to_a_small_part_asks_to_be_moved) {
    start("");
    char *block = used_span_block(4 * MB);
    cr_assert_null(heap_resize(block, 100 * KB, true));
    cr_assert_eq(heap_resize(block, 3 * MB, true), block);
    cr_assert_eq(heap_resize(block, 100 * KB, false), block);
}

Test(spans, a_block_may_be_larger_than_four_gigabytes) {
    if (sizeof(void *) < 8) cr_skip_test("there are not that many addresses");
    start("huge_pages=off");
    size_t size = 4100 * MB;
    char *block = span_block(size);
    if (!block) cr_skip_test("the kernel will not promise that much");
    struct heap_block found;
    cr_assert_eq(heap_locate(block + size - MB, &found), HEAP_BLOCK);
    cr_assert(found.start == block && found.size == size);
    cr_assert_eq(stats().in_use, size);
    release(block);
    cr_assert_eq(stats().in_use, 0);
}
