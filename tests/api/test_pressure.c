/* What the public calls do when memory runs out. Sumac starts by itself here, as in a game. */
#include "heap/inspect.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sumac/heap.h>

const char sumac_default_options[] = "limit=32M";

TestSuite(pressure, .timeout = 300);

/* Volatile, since the compiler believes that an allocation calls nothing of ours. */
static struct {
    void *blocks[32];
    size_t count, calls, size_asked;
} volatile cache;

static void fill_cache(void) {
    for (void *block; (block = sumac_malloc(2 * MB));) cache.blocks[cache.count++] = block;
}

static bool evict_one(size_t size, void *context) {
    cr_assert_eq(context, &cache);
    cache.calls++;
    cache.size_asked = size;
    if (!cache.count) return false;
    sumac_free(cache.blocks[--cache.count]);
    return true;
}

static void fill_cache_and_listen(sumac_low_memory_fn *callback) {
    fill_cache();
    cr_assert_geq(cache.count, 15);
    sumac_set_low_memory_callback(callback, (void *)&cache);
}

Test(pressure, each_call_fails_with_enomem_and_realloc_keeps_its_block) {
    char *block = memset(sumac_malloc(MB), 7, MB);
    cr_assert((errno = 0, !sumac_malloc(40 * MB) && errno == ENOMEM));
    cr_assert((errno = 0, !sumac_calloc(40, MB) && errno == ENOMEM));
    cr_assert((errno = 0, !sumac_aligned_alloc(4096, 40 * MB) && errno == ENOMEM));
    cr_assert((errno = 0, !sumac_realloc(block, 40 * MB) && errno == ENOMEM));
    cr_assert_not(sumac_resize_in_place(block, 40 * MB));
    cr_assert(block[0] == 7 && block[MB - 1] == 7 && !heap_validate());
}

Test(pressure, the_callback_is_asked_until_there_is_room) {
    fill_cache_and_listen(evict_one);
    cr_assert_not_null(sumac_malloc(7 * MB));
    cr_assert(cache.calls >= 3 && cache.calls <= 4, "%zu calls", cache.calls);
    cr_assert_eq(cache.size_asked, 7 * MB);
}

Test(pressure, the_allocation_fails_once_the_callback_gives_up) {
    fill_cache_and_listen(evict_one);
    size_t cached = cache.count;
    cr_assert_null(sumac_malloc(40 * MB));
    cr_assert_eq(cache.calls, cached + 1);
}

Test(pressure, a_callback_that_was_removed_is_not_asked) {
    fill_cache_and_listen(evict_one);
    sumac_set_low_memory_callback(NULL, NULL);
    cr_assert_null(sumac_malloc(4 * MB));
    cr_assert_eq(cache.calls, 0);
}

static bool allocate_then_evict(size_t size, void *context) {
    cr_assert_null(sumac_malloc(40 * MB));
    return evict_one(size, context);
}

Test(pressure, a_failure_inside_the_callback_does_not_call_it_again) {
    fill_cache_and_listen(allocate_then_evict);
    cr_assert_not_null(sumac_malloc(2 * MB));
    cr_assert_eq(cache.calls, 1);
}

static void reclaim_all(void) {
    while (cache.count) sumac_free(cache.blocks[--cache.count]);
}

Test(pressure, reclaimers_run_before_the_callback) {
    fill_cache_and_listen(evict_one);
    cr_assert(sumac_add_reclaimer(reclaim_all));
    cr_assert_not_null(sumac_malloc(20 * MB));
    cr_assert_eq(cache.calls, 0);
}

Test(pressure, shrinking_never_fails_and_troubles_nobody) {
    char *block = memset(sumac_malloc(MB), 7, MB);
    fill_cache();
    while (sumac_malloc(64 * KB) || sumac_malloc(100)) continue;
    sumac_set_low_memory_callback(evict_one, (void *)&cache);
    errno = 0;
    block = sumac_realloc(block, 100);
    int error = errno;
    cr_assert(block && block[99] == 7);
    cr_expect_eq(error, 0);
    cr_expect_eq(cache.calls, 0);
}
