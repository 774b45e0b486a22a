/* Limits a report to the allocations between two flags, for --from and --to. */
#pragma once

#include "reader/selection.h"

/* A flag's number, from 1. A game keeps only its newest flags, so the first may not be 1. */
static inline uint64_t flag_ordinal(const struct snapshot *snapshot,
                                    const struct snapshot_flag *flag) {
    return flag->ordinal ?: (uint64_t)(flag - snapshot->flags.at) + 1;
}

/* Since the game started. Release 0.2 saved only the millisecond, so this is then its start. */
static inline uint64_t flag_time_ns(const struct snapshot_flag *flag) {
    return flag->time_ns ?: flag->time_ms * UINT64_C(1000000);
}

/* Appends `flag N`, and its label if the snapshot has one. */
void flag_add_name(GString *text, const struct snapshot *snapshot, uint64_t ordinal);

/* Sets the filter's allocation numbers and returns a description of them, which the caller frees.
 * Each flag is a label, a position counted from 1, or NULL for no bound. */
char *flag_range_select(const struct snapshot *snapshot, const char *from, const char *to,
                        struct filter *filter, GError **error);
