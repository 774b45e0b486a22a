/* The level `sample`, against exact counts. The sample is random, so each bound is six standard
 * deviations wide, and is missed by chance twice in a billion runs. */
#include "config/options.h"
#include "fixture.h"
#include "format/level.h"

#include <math.h>

#define INTERVAL (4 * KB)

static void start_sampling(void) {
    sumac_get_tracking(); /* reads the options */
    options.sample_interval = INTERVAL;
    cr_assert(sumac_set_tracking(SUMAC_TRACK_SAMPLE));
}

static double chance_of(size_t size) {
    return -expm1(-(double)size / INTERVAL);
}

static void require_binomial(size_t sampled, size_t made, size_t size) {
    double chance = chance_of(size), expected = (double)made * chance;
    cr_assert_leq(fabs((double)sampled - expected), 6 * sqrt(expected * (1 - chance)) + 1,
                  "%zu of %zu blocks of %zu bytes were sampled, and not about %.0f", sampled, made,
                  size, expected);
}

Test(sampling, the_weight_is_one_over_the_chance) {
    for (uint64_t size = 1; size < 1000 * INTERVAL; size += 1 + size / 7)
        cr_assert_lt(fabs(sample_weight(size, INTERVAL) * chance_of(size) - 1), 1e-9);
}

static void *by_malloc(size_t size) {
    return sumac_malloc(size);
}

static void *by_calloc(size_t size) {
    return sumac_calloc(1, size);
}

static void *by_alignment(size_t size) {
    return sumac_aligned_alloc(128, size);
}

static void *by_growing(size_t size) {
    return sumac_realloc(sumac_malloc(size - size / 8), size);
}

static void *by_shrinking(size_t size) {
    return sumac_realloc(sumac_malloc(4 * size), size);
}

Test(sampling, every_call_and_size_has_its_chance) {
    void *(*const calls[])(size_t) = {by_malloc, by_calloc, by_alignment, by_growing, by_shrinking};
    const size_t sizes[] = {17, 250, 3000, 9000, 40000};
    start_sampling();
    for (size_t call = 0; call < COUNT_OF(calls); call++) {
        for (const size_t *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
            size_t made = max_size(4000, 1500 * INTERVAL / *size), sampled = 0;
            for (size_t i = 0; i < made; i++) {
                void *block = calls[call](*size);
                sampled += sumac_block_info(block).flags != 0;
                sumac_free(block);
            }
            require_binomial(sampled, made, *size);
        }
    }
}

/* The temporaries reuse one block, so it is always the leak that refills the bin. And with 63 of
 * them the period is the interval, which a fixed countdown would always or never hit. */
Test(sampling, a_leak_among_temporaries_of_its_own_size_is_estimated_fairly) {
    enum { SIZE = 64, LEAKS = 64000 };
    const int temporaries[] = {1, 63};
    start_sampling();
    for (size_t turn = 0; turn < COUNT_OF(temporaries); turn++) {
        sumac_flag_current_allocs();
        for (int leak = 0; leak < LEAKS; leak++) {
            for (int i = 0; i < temporaries[turn]; i++) sumac_free(sumac_malloc(SIZE));
            cr_assert(sumac_malloc(SIZE));
        }
        require_binomial(sumac_count_unflagged_allocs(), LEAKS, SIZE);
    }
}

Test(sampling, gaps_longer_than_the_fast_paths_countdown_are_fair) {
    enum { SIZE = 16 * KB, MADE = 400000 };
    start_sampling();
    options.sample_interval = 1024 * INTERVAL;
    size_t sampled = 0;
    for (int i = 0; i < MADE; i++) {
        void *block = sumac_malloc(SIZE);
        sampled += sumac_block_info(block).flags != 0;
        sumac_free(block);
    }
    require_binomial(sampled, MADE, SIZE / 1024);
}

Test(sampling, a_buffer_that_grows_in_small_steps_is_not_copied_in_and_out) {
    start_sampling();
    size_t moves = 0;
    char *buffer = NULL;
    for (size_t size = 1; size < 4 * INTERVAL; size++) {
        char *grown = sumac_realloc(buffer, size);
        moves += grown != buffer;
        buffer = grown;
    }
    cr_assert_lt(moves, 100);
}
