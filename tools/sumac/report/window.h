/* Which allocations a report covers: those between two flags. */
#pragma once

#include "report/selection.h"

/* Sets the filter's numbers, and returns them in words, to g_free. A flag is named by its label or
 * by its place, from 1; either may be NULL for no bound. */
char *window_between(const struct snapshot *snapshot, const char *from, const char *to,
                     struct filter *filter, GError **error);
