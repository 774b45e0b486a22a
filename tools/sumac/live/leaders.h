/* The lines of a running game that hold the most unflagged memory. */
#pragma once

#include "report/suppressions.h"
#include "symbols/symbols.h"

#include <sys/types.h>

struct leader {
    char *name; /* safe for a terminal */
    struct tally tally;
    int64_t growth; /* in bytes, since the ranking before */
};

/* Takes a snapshot, and returns leaders, largest first. `earlier` may be NULL. */
GPtrArray *leaders_rank(pid_t pid, struct symbols *symbols, const GPtrArray *earlier,
                        GError **error);
