/* Limits a report to the allocations between two flags, for --from and --to. */
#pragma once

#include "reader/selection.h"

/* Sets the filter's allocation numbers and returns a description of them, which the caller frees.
 * Each flag is a label, a position counted from 1, or NULL for no bound. */
char *flag_range_select(const struct snapshot *snapshot, const char *from, const char *to,
                        struct filter *filter, GError **error);
