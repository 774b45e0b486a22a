/* Ranks the source lines of a running game by their unflagged bytes, for `sumac top`. */
#pragma once

#include "reader/suppressions.h"
#include "symbols/symbols.h"

#include <sys/types.h>

struct top_site {
    char *name; /* escaped for a terminal */
    struct tally tally;
    int64_t growth; /* in bytes, since the earlier ranking */
};

/* Takes a snapshot and returns its top_sites, largest first. `earlier` may be NULL. */
GPtrArray *top_sites_rank(pid_t pid, struct symbols *symbols, const GPtrArray *earlier,
                          GError **error);
