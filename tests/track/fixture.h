/* What the tracker's unit tests share. Each test is a process of its own, in which nothing has been
 * allocated from Sumac yet. */
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>
#include <sumac/sumac.h>

/* Applies more options, as if they had been there at start-up. */
void start_tracking(const char *more_options);

static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return *state >> 33;
}

static inline size_t bytes_in_use(void) {
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    return stats.in_use;
}

static inline struct sumac_tag_stats stats_of(sumac_tag tag) {
    struct sumac_tag_stats stats;
    sumac_get_tag_stats(tag, &stats, sizeof stats);
    return stats;
}

/* A visitor that keeps the first blocks it is shown, and counts them all. */
struct seen {
    size_t count;
    struct sumac_block blocks[16];
};

static inline bool note_block(const struct sumac_block *block, void *context) {
    struct seen *seen = context;
    if (seen->count < sizeof seen->blocks / sizeof *block) seen->blocks[seen->count] = *block;
    seen->count++;
    return true;
}
