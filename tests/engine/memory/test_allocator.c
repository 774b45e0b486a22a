/* The allocator interface, over each of Sumac's allocators and over a game's. */
#include "support.h"

static void on_each_allocator(void (*check)(sumac_allocator *allocator)) {
    struct counter game = counter_over(HEAP);
    sumac_allocator *all[] = {HEAP, TEMP, STACK, SOLVER, DEBUG, FRAME, &game.base};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) check(all[i]);
    cr_assert(game.calls && !game.live_bytes);
    for (size_t i = 1; i <= 4; i++) cr_assert_eq(stats_of(all[i]).in_use, 0);
}

static void blocks(sumac_allocator *allocator) {
    enum { COUNT = 100 };
    char *held[COUNT];
    for (size_t size = 0; size < COUNT; size++) {
        held[size] = sumac_block_alloc(allocator, size);
        REQUIRE(held[size] && (uintptr_t)held[size] % 16 == 0);
        REQUIRE(!size || held[size] != held[0]);
        memset(held[size], (int)size, size);
    }
    for (size_t size = COUNT; size--;) {
        REQUIRE(is_all(held[size], size, size));
        sumac_block_free(allocator, held[size], size);
    }
    sumac_block_free(allocator, NULL, 16);
}

Test(allocator, blocks_are_aligned_and_apart) {
    on_each_allocator(blocks);
}

static void absurd_sizes(sumac_allocator *allocator) {
    sumac_buffer buffer = sumac_buffer_alloc(allocator, 32);
    memset(buffer.data, 7, buffer.capacity);
    for (size_t less = 0; less < 40; less++) {
        volatile size_t size = SIZE_MAX - less;
        REQUIRE(!sumac_block_alloc(allocator, size));
        REQUIRE(!sumac_block_alloc_aligned(allocator, size, 64));
        REQUIRE(!sumac_allocator_malloc(allocator, size));
        REQUIRE(!sumac_buffer_alloc(allocator, size).data);
        REQUIRE(!sumac_buffer_resize(allocator, &buffer, size));
        REQUIRE(!sumac_stack_alloc(size) && !sumac_frame_alloc(size));
    }
    REQUIRE(is_all(buffer.data, buffer.capacity, 7));
    sumac_buffer_free(allocator, &buffer);
}

Test(allocator, sizes_that_would_overflow_fail) {
    on_each_allocator(absurd_sizes);
}

static void alignments(sumac_allocator *allocator) {
    for (size_t alignment = 1; alignment <= MB; alignment *= 2) {
        void *block = sumac_block_alloc_aligned(allocator, 100, alignment);
        REQUIRE(block && (uintptr_t)block % alignment == 0);
        memset(block, 1, 100);
        sumac_block_free_aligned(allocator, block, 100, alignment);
    }
    REQUIRE(!sumac_block_alloc_aligned(allocator, 100, 0));
    REQUIRE(!sumac_block_alloc_aligned(allocator, 100, 48));
}

Test(allocator, any_power_of_two_can_be_the_alignment) {
    on_each_allocator(alignments);
}

static void buffers(sumac_allocator *allocator) {
    const size_t sizes[] = {1, 17, 1000, 300, 300 * KB, 5 * MB, 40, 0};
    sumac_buffer buffer = {NULL, 0};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t kept = sizes[i] < buffer.capacity ? sizes[i] : buffer.capacity;
        REQUIRE(sumac_buffer_resize(allocator, &buffer, sizes[i]) && buffer.capacity >= sizes[i]);
        REQUIRE(is_all(buffer.data, kept, i));
        memset(buffer.data, (int)i + 1, buffer.capacity);
    }
    sumac_buffer_free(allocator, &buffer);
    REQUIRE(!buffer.data && !buffer.capacity);
}

Test(allocator, buffers_keep_their_contents_up_to_their_capacity) {
    on_each_allocator(buffers);
}

static void remembered_sizes(sumac_allocator *allocator) {
    void *block = sumac_allocator_malloc(allocator, 0);
    size_t size = 0;
    for (size_t next = 5; next < MB; size = next, next *= 7) {
        REQUIRE(sumac_allocator_size_of(block) == size);
        memset(block, 9, size);
        block = sumac_allocator_realloc(allocator, block, next);
        REQUIRE(block && (uintptr_t)block % 16 == 0 && is_all(block, size, 9));
    }
    sumac_allocator_free(allocator, block);
    sumac_allocator_free(allocator, NULL);
}

Test(allocator, blocks_can_remember_their_size) {
    on_each_allocator(remembered_sizes);
}

Test(allocator, scratch_buffers_grow_in_place) {
    sumac_allocator *all[] = {TEMP, STACK, SOLVER};
    for (size_t i = 0; i < 3; i++) {
        sumac_buffer buffer = sumac_buffer_alloc(all[i], 100);
        void *first = buffer.data;
        cr_assert(sumac_buffer_resize(all[i], &buffer, 100 * KB));
        cr_assert_eq(buffer.data, first);
        cr_assert_eq(stats_of(all[i]).in_use, 100 * KB);
        sumac_buffer_free(all[i], &buffer);
    }
}

Test(allocator, a_heap_buffer_reports_the_real_capacity) {
    sumac_buffer buffer = sumac_buffer_alloc(HEAP, 1001);
    cr_assert_eq(buffer.capacity, sumac_usable_size(buffer.data));
    sumac_buffer_free(HEAP, &buffer);
}

Test(allocator, a_failed_resize_loses_nothing) {
    struct counter game = counter_over(HEAP);
    sumac_buffer buffer = sumac_buffer_alloc(&game.base, 100);
    char *block = sumac_allocator_malloc(&game.base, 100);
    void *data = buffer.data;
    game.refuses = true;
    cr_assert_not(sumac_buffer_resize(&game.base, &buffer, 200));
    cr_assert(sumac_buffer_resize(&game.base, &buffer, 50), "it is large enough as it is");
    cr_assert(buffer.data == data && buffer.capacity == 100);
    cr_assert_null(sumac_allocator_realloc(&game.base, block, 200));
    sumac_allocator_free(&game.base, block);
    sumac_buffer_free(&game.base, &buffer);
    cr_assert_eq(game.live_bytes, 0);
}

static void seven_in_use(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    stats->in_use = 7;
}

Test(allocator, statistics_that_are_not_kept_do_not_apply) {
    struct sumac_allocator_ops ops = {.struct_size = sizeof ops, .get_stats = seven_in_use};
    sumac_allocator game = {&ops};
    cr_assert_eq(stats_of(&game).in_use, 7);
    cr_assert_eq(stats_of(&game).peak, SUMAC_NOT_APPLICABLE);
    cr_assert_eq(stats_of(DEBUG).largest_free, SUMAC_NOT_APPLICABLE);

    ops.struct_size = offsetof(struct sumac_allocator_ops, get_stats);
    cr_assert_eq(stats_of(&game).in_use, SUMAC_NOT_APPLICABLE, "past the end of older ops");
}

Test(allocator, statistics_fit_older_and_newer_callers) {
    size_t fields[6] = {1, 1, 1, 1, 1, 1};
    sumac_get_allocator_stats(TEMP, (struct sumac_allocator_stats *)fields, 2 * sizeof *fields);
    cr_assert(fields[1] == 0 && fields[2] == 1);
    sumac_get_allocator_stats(TEMP, (struct sumac_allocator_stats *)fields, sizeof fields);
    cr_assert(fields[2] == 0 && fields[5] == SUMAC_NOT_APPLICABLE);
}

Test(allocator, heap_statistics_leave_out_debug_and_scratch_memory) {
    struct sumac_allocator_stats before = stats_of(HEAP);
    void *tool = sumac_block_alloc(DEBUG, 40 * MB);
    void *scratch = sumac_block_alloc(SOLVER, 20 * MB);
    sumac_block_free(HEAP, sumac_block_alloc(HEAP, 12 * MB), 12 * MB);
    void *block = sumac_block_alloc(HEAP, 2 * MB);
    cr_assert_eq(stats_of(DEBUG).in_use, 40 * MB);

    struct sumac_allocator_stats now = stats_of(HEAP);
    cr_assert(now.in_use >= before.in_use + MB && now.in_use < before.in_use + 4 * MB);
    struct sumac_heap_stats whole;
    sumac_get_heap_stats(&whole, sizeof whole);
    cr_assert(now.reserved >= now.in_use && now.reserved <= whole.mapped - 60 * MB);
    sumac_block_free(DEBUG, tool, 40 * MB);
    sumac_block_free(SOLVER, scratch, 20 * MB);
    sumac_block_free(HEAP, block, 2 * MB);
    cr_assert(stats_of(HEAP).peak >= 12 * MB && stats_of(HEAP).peak < before.peak + 18 * MB);
    cr_assert(stats_of(DEBUG).in_use == 0 && stats_of(DEBUG).peak == 40 * MB);
}
