/* Pools and arrays, on a mapper that counts its memory and can refuse. */
#include "base/array.h"
#include "base/pool.h"
#include "kit/random.h"
#include "kit/require.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>

static size_t largest_granted = SIZE_MAX, mapped;

static void *map(size_t size) {
    if (size > largest_granted) return NULL;
    mapped += size;
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void unmap(void *start, size_t size) {
    mapped -= size;
    munmap(start, size);
}

static const struct mapper mapper = {map, unmap};

/* Each piece is filled, so one that overlaps another is not zero. */
Test(pool, pieces_are_zeroed_aligned_and_apart) {
    struct pool pool = {.mapper = &mapper};
    uint64_t random = 1;
    for (int i = 0; i < 2000; i++) {
        size_t size = 1 + random_below(&random, i % 100 ? 2000 : 2 * MB);
        size_t alignment = (size_t)1 << random_below(&random, 11);
        char *piece = pool_alloc(&pool, size, alignment);
        REQUIRE(piece && (uintptr_t)piece % alignment == 0, "piece %d is misaligned", i);
        REQUIRE(!memchr(piece, 1, size), "piece %d overlaps another", i);
        memset(piece, 1, size);
    }
    cr_assert_eq(pool.mapped, mapped);
}

Test(pool, takes_small_chunks_when_large_ones_are_refused_and_then_fails_cleanly) {
    struct pool pool = {.mapper = &mapper};
    largest_granted = 256 * KB;
    for (int i = 0; i < 64; i++) cr_assert_not_null(pool_alloc(&pool, 200 * KB, 8));
    largest_granted = 0;
    cr_assert_null(pool_alloc(&pool, 200 * KB, 8));
    cr_assert_not_null(pool_alloc(&pool, 50 * KB, 8));
}

Test(pool, a_freed_piece_comes_back_changed_only_in_its_first_word) {
    struct pool pool = {.mapper = &mapper};
    struct free_list list = {0};
    uintptr_t *first = pool_reuse(&pool, &list, 16, 8), *second = pool_reuse(&pool, &list, 16, 8);
    first[1] = 7;
    free_list_push(&list, first);
    free_list_push(&list, second);
    cr_assert_eq(pool_reuse(&pool, &list, 16, 8), second);
    cr_assert_eq(pool_reuse(&pool, &list, 16, 8), first);
    cr_assert_eq(first[1], 7);
    cr_assert_null(list.next);
}

Test(array, keeps_its_items_as_it_grows_and_after_memory_runs_out) {
    struct array array = {.mapper = &mapper, .item_size = sizeof(uint32_t)};
    largest_granted = MB;
    for (uint32_t i = 0; array_append(&array, &i, 1) == i; i++) continue;
    cr_assert(array.failed);
    cr_assert_eq(array.count, MB / sizeof(uint32_t));
    for (uint32_t i = 0; i < array.count; i++)
        REQUIRE(*(uint32_t *)array_at(&array, i) == i, "item %u was lost", i);
    array_release(&array);
    cr_assert_eq(mapped, 0);
    cr_assert(array_extend(&array, 1));
}
