/* Limits a report to the allocations between two flags, for --from and --to. */
#pragma once

#include "reader/selection.h"

/* Returns a flag's ordinal, counted from 1. A game keeps only its newest flags, so the first flag
 * in a snapshot may have a higher ordinal. */
static inline uint64_t flag_ordinal(const struct snapshot *snapshot,
                                    const struct snapshot_flag *flag) {
    return flag->ordinal ?: (uint64_t)(flag - snapshot->flags.at) + 1;
}

/* Returns a flag's time since the game started. Release 0.2 saved only whole milliseconds, rounded
 * down. */
static inline uint64_t flag_time_ns(const struct snapshot_flag *flag) {
    return flag->time_ns ?: flag->time_ms * UINT64_C(1000000);
}

/* Appends `flag N`, and its label if the snapshot has one. */
void flag_add_name(GString *text, const struct snapshot *snapshot, uint64_t ordinal);

/* Sets the filter's range of allocation numbers, and returns a description of it, which the caller
 * frees. `from` and `to` are each a label, an ordinal, or NULL for no bound. */
char *flag_range_select(const struct snapshot *snapshot, const char *from, const char *to,
                        struct filter *filter, GError **error);
