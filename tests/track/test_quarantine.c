/* Fills, and the freed memory that is held back. */
#include "fixture.h"
#include "kit/other_thread.h"
#include "os/private_map.h"
#include "track/checks/fill.h"
#include "track/checks/quarantine.h"

#include <math.h>
#include <string.h>

static bool holds(const void *block, size_t size, uint32_t pattern) {
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)block)[i] != (uint8_t)(pattern >> i % 4 * 8)) return false;
    return true;
}

Test(fill, new_and_freed_memory_of_every_size_is_filled) {
    start_tracking("");
    for (size_t size = 0; size < 1200; size++) {
        char *block = size % 3 ? sumac_malloc(size) : sumac_aligned_alloc(64, size);
        cr_assert(holds(block, size, SUMAC_FILL_NEW), "%zu bytes", size);
        sumac_free(block);
        cr_assert(holds(block, size, SUMAC_FILL_FREED), "%zu bytes", size);
    }
    cr_assert_eq(sumac_check_heap(), 0);
}

Test(fill, a_change_to_any_byte_is_found) {
    start_tracking("");
    static _Alignas(16) char bytes[640];
    for (size_t size = 1; size <= sizeof bytes; size += 1 + size / 80) {
        fill_units(bytes, size, SUMAC_FILL_FREED);
        bool right = fill_units_are_intact(bytes, size, SUMAC_FILL_FREED);
        for (size_t at = 0; at < size; at++) {
            bytes[at] ^= 1;
            right &= !fill_units_are_intact(bytes, size, SUMAC_FILL_FREED) &&
                     fill_find_change(bytes, size, SUMAC_FILL_FREED) == at;
            bytes[at] ^= 1;
        }
        cr_assert(right, "%zu bytes", size);
    }
}

Test(fill, the_patterns_read_as_nan) {
    const uint32_t patterns[][2] = {{SUMAC_FILL_NEW, SUMAC_FILL_NEW},
                                    {SUMAC_FILL_FREED, SUMAC_FILL_FREED}};
    for (size_t i = 0; i < 2; i++) {
        float narrow;
        double wide;
        memcpy(&narrow, patterns[i], sizeof narrow);
        memcpy(&wide, patterns[i], sizeof wide);
        cr_assert(isnan(narrow) && isnan(wide));
    }
}

Test(fill, realloc_fills_only_what_it_adds) {
    start_tracking("");
    char *block = sumac_calloc(1, 20);
    for (size_t size = 24; size < 60000; size *= 3) {
        block = sumac_realloc(block, size);
        cr_assert(holds(block, 20, 0) && holds(block + 20, size - 20, SUMAC_FILL_NEW));
    }
}

Test(fill, a_large_block_is_filled_only_up_to_the_limit) {
    start_tracking("fill_limit=8K");
    char *block = sumac_malloc(20 << 20);
    cr_assert(holds(block, 8192, SUMAC_FILL_NEW) && holds(block + 8192, 8192, 0));
}

Test(quarantine, a_freed_block_is_held_until_the_quarantines_size_has_followed) {
    start_tracking("quarantine=1M");
    void *first = sumac_malloc(984);
    sumac_free(first);
    for (size_t frees = 0; frees < 1024; frees++) {
        void *block = sumac_malloc(984);
        cr_assert_neq(block, first, "it came back after %zu frees of 1 KB", frees);
        sumac_free(block);
    }
}

Test(quarantine, it_stays_near_its_size_whatever_is_freed) {
    start_tracking("");
    uint64_t random = 1;
    size_t most = 0;
    for (int i = 0; i < 20000; i++) {
        size_t size =
            next_random(&random) % ((size_t)16 << next_random(&random) % (i % 50 ? 8 : 20));
        sumac_free(sumac_malloc(size));
        most = max_size(most, quarantine_bytes());
    }
    cr_assert(most >= 8 * MB && most <= 13 * MB, "%zu bytes", most);
}

Test(quarantine, it_is_not_in_use_and_a_trim_drains_it) {
    start_tracking("");
    for (int i = 0; i < 1000; i++) sumac_free(sumac_malloc(3000));
    cr_assert_geq(quarantine_bytes(), 3000000);
    cr_assert_eq(bytes_in_use(), 0);
    sumac_trim();
    cr_assert_eq(quarantine_bytes() + bytes_in_use(), 0);
}

Test(quarantine, it_is_drained_before_an_allocation_fails) {
    start_tracking("limit=16M");
    for (int i = 0; i < 7000; i++) sumac_free(sumac_malloc(984));
    cr_assert_not_null(sumac_malloc(14 * MB));
    cr_assert_null(sumac_malloc(14 * MB));
}

static void add_size(struct range mapping, void *total) {
    *(size_t *)total += mapping.end - mapping.start;
}

static size_t bytes_in_tables(void) {
    size_t total = 0;
    os_read_private(&own_memory, &os_private_table, add_size, &total);
    return total;
}

/* The last block pushes many batches out of the quarantine, whoever filled them. */
static void free_small_blocks_and_a_large_one(void *unused) {
    (void)unused;
    for (int i = 0; i < 200; i++) sumac_free(sumac_malloc(9000));
    sumac_free(sumac_malloc(1800000));
}

Test(quarantine, threads_that_go_idle_keep_no_spare_batches) {
    static struct idler idlers[150];
    start_tracking("fill=0");
    for (size_t i = 0; i < COUNT_OF(idlers); i++) on_idler(&idlers[i], sumac_free, sumac_malloc(8));
    size_t before = bytes_in_tables();
    for (size_t i = 0; i < COUNT_OF(idlers); i++) {
        on_idler(&idlers[i], free_small_blocks_and_a_large_one, NULL);
        if (i % 10 == 9) sumac_trim();
    }
    size_t growth = bytes_in_tables() - before;
    cr_assert_lt(growth, 12 * MB, "the tables grew by %zu KB", growth / KB);
}
