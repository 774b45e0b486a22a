/* The dump: a line for each block, in order of allocation. */
#pragma once

#include "report/selection.h"

#include <stdio.h>

/* Returns what it listed. With no `out` it only counts. */
struct tally dump_write(const struct sites *sites, const struct filter *filter,
                        struct suppressions *suppressions, bool ids, FILE *out);

/* Says on standard error what was suppressed, and which binaries could not be used. */
void dump_explain(const struct sites *sites, const struct suppressions *suppressions);
