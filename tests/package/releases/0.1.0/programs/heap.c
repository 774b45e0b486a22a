/* <sumac/heap.h>, and the macros of <sumac/debug.h> in their plain form. */
#include "../../check.h"

#include <sumac/sumac.h>

enum { MB = 1 << 20 };

const char sumac_default_options[] = "limit=256m";

static struct sumac_heap_stats heap_stats(void) {
    GUARDED(struct sumac_heap_stats, stats);
    sumac_get_heap_stats(&stats.value, sizeof stats.value);
    CHECK(stats.guard == GUARD);
    return stats.value;
}

static void blocks(void) {
    char *block = sumac_malloc(100);
    CHECK(is_aligned(block, 16) && sumac_usable_size(block) >= 100);
    memcpy(block, "kept", 5);
    CHECK(sumac_resize_in_place(block, 100) && !sumac_resize_in_place(block, MB));
    block = sumac_realloc(block, MB);
    CHECK(block && strcmp(block, "kept") == 0);
    free(block); /* the same heap */

    int *zeros = SUMAC_CALLOC(1000, sizeof *zeros);
    void *aligned = SUMAC_ALIGNED_ALLOC(4096, 10);
    char *copy = SUMAC_STRDUP("text");
    CHECK(zeros && !zeros[0] && !zeros[999] && is_aligned(aligned, 4096));
    CHECK(copy && strcmp(copy, "text") == 0);
    SUMAC_FREE(zeros), SUMAC_FREE(aligned), SUMAC_FREE(copy);
}

static void statistics_and_trimming(void) {
    struct sumac_heap_stats before = heap_stats();
    void *volatile block = sumac_malloc(20 * MB);
    CHECK(block);
    memset(block, 1, 20 * MB);
    struct sumac_heap_stats during = heap_stats();
    CHECK(during.in_use >= before.in_use + 20 * MB && during.in_spans >= during.in_use);
    CHECK(during.mapped >= during.in_spans && during.peak_in_spans >= during.in_spans);
    CHECK(during.pages > 0 && during.pages < 100 && during.thread_heaps > 0 && during.metadata > 0);
    sumac_free(block);
    sumac_collect_thread();
    sumac_housekeep(1000000);
    sumac_trim();
    struct sumac_heap_stats after = heap_stats();
    CHECK(after.in_use < 20 * MB && after.free_resident < MB && after.largest_free <= after.mapped);
}

static int reclaims;

static void reclaim(void) {
    reclaims++;
}

static bool free_reserve(size_t size, void *context) {
    void **reserve = context;
    CHECK(size >= 150 * MB && reclaims > 0 && *reserve);
    sumac_free(*reserve);
    *reserve = NULL;
    return true;
}

/* Two such blocks do not fit in the limit, if sumac_default_options was read. */
static void low_memory(void) {
    static void *volatile reserve;
    reserve = sumac_malloc(150 * MB);
    CHECK(reserve && sumac_add_reclaimer(reclaim));
    sumac_set_low_memory_callback(free_reserve, (void *)&reserve);
    void *block = sumac_malloc(150 * MB);
    CHECK(block && !reserve);
    sumac_set_low_memory_callback(NULL, NULL);
    CHECK(!sumac_malloc(150 * MB));
    sumac_free(block);
}

static void options(void) {
    char text[8192];
    CHECK(strspn(sumac_version(), "0123456789.") >= 5);
    CHECK(sumac_check_options("track=1,purge_delay=2s", text, sizeof text) == 0);
    CHECK(sumac_check_options("no_such_key=1", text, sizeof text) == 1);
    CHECK(strstr(text, "no_such_key"));
    sumac_describe_options(text, sizeof text);
    CHECK(strstr(text, "purge_delay"));
}

int main(void) {
    blocks();
    statistics_and_trimming();
    low_memory();
    options();
    return 0;
}
