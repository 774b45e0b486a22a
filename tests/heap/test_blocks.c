/* What every block is promised: its size, its alignment, zeroes on request, and being known. */
#include "fixture.h"
#include "kit/random.h"
#include "os/map.h"
#include "os/residency.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

HEAP_SUITE(blocks);

Test(blocks, every_size_gets_enough_room_and_wastes_little) {
    start("");
    for (size_t size = 0; size < 300 * KB; size += size < 40 * KB ? 1 : 509) {
        char *block = heap_alloc_fast(PARTITION_PLAIN, size);
        size_t capacity = heap_block_size(block);
        if (capacity < size || capacity > size + size / 2 + 16 || (uintptr_t)block % 16)
            cr_assert_fail("%zu bytes got %zu at %p", size, capacity, block);
        heap_free_fast(PARTITION_PLAIN, block);
    }
}

Test(blocks, empty_blocks_are_distinct) {
    start("");
    void *blocks[] = {
        heap_alloc(0), heap_alloc(0),
        heap_alloc_from(&default_heap, PARTITION_PLAIN, 0, HEAP_ALIGNMENT, BLOCK_ZEROED),
        heap_alloc_in(PARTITION_PLAIN, 0, 64), heap_alloc_in(PARTITION_PLAIN, 0, MB)};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        cr_assert_not_null(blocks[i]);
        for (size_t j = 0; j < i; j++) cr_assert_neq(blocks[i], blocks[j]);
    }
}

Test(blocks, every_alignment_is_met_at_sizes_around_it) {
    static struct model model;
    start("huge_pages=off");
    for (size_t alignment = 1; alignment <= 64 * MB; alignment *= 2) {
        size_t slot = 0, most = alignment < MB ? 11 : 2;
        for (size_t times = 0; times <= most; times++)
            for (size_t size = times * alignment - !!times; size <= times * alignment + 1; size++)
                for (int twice = 0; twice < 2; twice++)
                    model_alloc(&model, slot++, size, alignment);
        model_audit(&model);
        model_finish(&model);
    }
}

Test(blocks, impossible_requests_fail_and_leave_errno_alone) {
    start("");
    char *block = used_block(MB);
    const size_t sizes[] = {SIZE_MAX,          SIZE_MAX - 15,    SIZE_MAX - 16 * KB,
                            SIZE_MAX - 8 * MB, SIZE_MAX / 2 + 1, SIZE_MAX / 2};
    errno = EDOM;
    bool any = heap_alloc_in(PARTITION_PLAIN, 1, SIZE_MAX / 2 + 1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        any |= heap_alloc_fast(PARTITION_PLAIN, sizes[i]) ||
               heap_alloc_from(&default_heap, PARTITION_PLAIN, sizes[i], HEAP_ALIGNMENT,
                               BLOCK_ZEROED) ||
               heap_alloc_in(PARTITION_PLAIN, sizes[i], 64) ||
               heap_alloc_in(PARTITION_PLAIN, sizes[i], 4 * MB) ||
               heap_try_shortcut_aligned(heap_thread.own[PARTITION_PLAIN], sizes[i], 64) ||
               heap_resize(block, sizes[i], true);
    int error = errno;
    cr_assert(!any && error == EDOM);
    cr_assert(is_intact(block, MB));
}

static size_t peak_resident(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * KB;
}

/* Such as a length read from a damaged file. */
Test(blocks, a_size_that_only_the_kernel_refuses_costs_no_memory) {
    start("");
    char *block = used_block(MB);
    size_t size = SIZE_MAX >> 22, before = peak_resident();
    if (heap_alloc(size)) cr_skip_test("the kernel promises any amount");
    cr_assert_null(heap_resize(block, size, true));
    cr_assert_lt(peak_resident() - before, 4 * MB);
    cr_assert(is_intact(block, MB));
}

static void require_zeroed_reuse(size_t size, void (*meanwhile)(void)) {
    char *blocker = used_block(size);
    heap_free(used_block(size));
    if (meanwhile) meanwhile();
    char *block =
        heap_alloc_from(&default_heap, PARTITION_PLAIN, size, HEAP_ALIGNMENT, BLOCK_ZEROED);
    cr_assert(is_all_zero(block, size), "%zu bytes", size);
    cr_assert(is_intact(blocker, size));
    heap_free(block);
    heap_free(blocker);
}

static void trim(void) {
    heap_trim();
}

Test(blocks, used_memory_is_zeroed_on_request_wherever_it_has_waited) {
    start("");
    for (size_t size = 1; size < 12 * MB; size += size + 1) {
        require_zeroed_reuse(size, NULL);
        require_zeroed_reuse(size, heap_collect_thread);
        require_zeroed_reuse(size, trim);
    }
}

Test(blocks, a_huge_used_block_is_zeroed_to_both_ends) {
    start("huge_pages=off");
    char *block = heap_alloc(80 * MB);
    for (size_t at = 0; at < 80 * MB; at += MB) block[at] = block[at + MB - 1] = 1;
    heap_free(block);
    cr_assert(is_all_zero(
        heap_alloc_from(&default_heap, PARTITION_PLAIN, 80 * MB, HEAP_ALIGNMENT, BLOCK_ZEROED),
        80 * MB));
}

Test(blocks, locked_memory_that_cannot_be_purged_is_still_zeroed) {
    start("");
    heap_alloc(MB);
    char *block = used_block(MB);
    if (mlock(block, 32 * KB) != 0) cr_skip_test("memory cannot be locked here");
    heap_free(block);
    heap_trim();
    cr_assert(is_all_zero(
        heap_alloc_from(&default_heap, PARTITION_PLAIN, MB, HEAP_ALIGNMENT, BLOCK_ZEROED), MB));
}

Test(blocks, fresh_memory_is_not_touched_to_zero_it) {
    start("huge_pages=off");
    cr_assert_eq(resident(heap_alloc_from(&default_heap, PARTITION_PLAIN, 4 * MB, HEAP_ALIGNMENT,
                                          BLOCK_ZEROED),
                          4 * MB),
                 0);
}

/* The OS pages of a block that hold memory of their own. Asking makes the others do so too. */
static size_t written_bytes(char *block, size_t size) {
    size_t unit = os_page_size(), bytes = 0;
    for (char *at = (char *)align_up((uintptr_t)block, unit); at + unit <= block + size; at += unit)
        bytes += os_was_written(at) ? unit : 0;
    return bytes;
}

/* Each seed writes, reads and leaves alone runs of its own lengths. */
static void require_zeroing_follows_the_last_user(uint64_t seed) {
    size_t size = (40 * KB << random_below(&seed, 9)) + random_below(&seed, 40 * KB), written = 0;
    size_t longest = 4 * KB << random_below(&seed, 11), odds = 2 + random_below(&seed, 40);
    char *block = heap_alloc(size);
    for (size_t at = 0, length; at < size; at += length) {
        length = min_size(1 + random_below(&seed, longest), size - at);
        size_t use = random_below(&seed, odds);
        if (use == 0) written += length + 2 * os_page_size();
        if (use == 0) memset(block + at, 1, length);
        if (use == 1) cr_assert(is_all_zero(block + at, length));
    }
    heap_free(block);
    cr_assert_eq(
        heap_alloc_from(&default_heap, PARTITION_PLAIN, size, HEAP_ALIGNMENT, BLOCK_ZEROED), block);
    cr_assert_leq(written_bytes(block, size), 4 * written);
    cr_assert(is_all_zero(block, size), "%zu bytes", size);
    heap_free(block);
    heap_trim();
}

Test(blocks, zeroing_costs_memory_only_near_what_the_last_user_wrote) {
    start("huge_pages=off");
    for (uint64_t seed = 1; seed <= 100; seed++) require_zeroing_follows_the_last_user(seed);
}

/* How many times a table that was once filled, and then stays empty, is reused before it leaves
 * RSS. The count stops at 100. */
static int reuses_until_purged(unsigned form) {
    char *block = used_block(2 * MB);
    int reuses = 0;
    for (; reuses < 100 && resident(block, 2 * MB) > MB; reuses++) {
        heap_free(block);
        cr_assert_eq(heap_alloc_from(&default_heap, PARTITION_PLAIN, 2 * MB, HEAP_ALIGNMENT, form),
                     block);
    }
    heap_free(block);
    return reuses;
}

Test(blocks, resident_zeros_are_kept_for_calloc_and_purged_for_the_tracker) {
    start("huge_pages=off");
    cr_assert_eq(reuses_until_purged(BLOCK_ZEROED), 100);
    cr_assert_lt(reuses_until_purged(BLOCK_CLEARED), 30);
}

Test(blocks, a_copy_leaves_untouched_memory_untouched_and_zero) {
    start("huge_pages=off");
    size_t size = 16 * MB + 100;
    char *from = heap_alloc(size), *to = heap_alloc(size);
    from[0] = from[MB + 1] = from[size - 1] = 7;
    memset(to + 3 * MB, 1, 100 * KB);
    heap_copy(to, from, size);
    cr_assert_eq(memcmp(to, from, size), 0);
    cr_assert_lt(written_bytes(to, size), MB);
}

Test(blocks, a_foreign_pointer_is_recognised_without_being_read) {
    start("");
    heap_alloc(100);
    static char in_data;
    char on_stack, *forbidden = mmap(NULL, MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *pointers[] = {&in_data, &on_stack, forbidden + 64 * KB, (void *)16, (void *)-16};
    for (size_t i = 0; i < COUNT_OF(pointers); i++) {
        cr_assert_eq(heap_locate(pointers[i], &(struct heap_block){0}), HEAP_FOREIGN);
        cr_assert_eq(heap_block_size(pointers[i]), 0);
        cr_assert_eq(heap_partition_at(pointers[i]), PARTITION_COUNT);
        cr_assert_null(heap_resize(pointers[i], MB, true));
        cr_assert_not(heap_free_fast(PARTITION_PLAIN, pointers[i]));
    }
}

Test(blocks, every_part_of_a_freed_large_block_is_located_as_unused) {
    start("");
    char *block = heap_alloc(2 * MB);
    heap_alloc(MB);
    heap_free(block);
    for (size_t at = 0; at < 2 * MB; at += 8 * KB)
        cr_assert_eq(heap_locate(block + at, &(struct heap_block){0}), HEAP_UNUSED);
}

Test(blocks, an_overrun_into_free_memory_does_not_reach_the_heaps_own_data) {
    start("");
    char *small = heap_alloc(48), *large = heap_alloc(MB);
    heap_free(heap_alloc(MB));
    memset(small, 0xff, 4 * KB);
    memset(large, 0xff, MB + 64 * KB);
    require_valid_heap();
    struct batch batch = {.size = 48, .count = 5000};
    batch_allocate(&batch);
    batch_free(&batch);
}
