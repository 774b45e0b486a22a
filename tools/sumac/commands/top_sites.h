/* The source lines of a running game, with their unflagged bytes and rates, for `sumac top`. */
#pragma once

#include "reader/suppressions.h"
#include "symbols/symbols.h"

#include <sys/types.h>

struct top_site {
    char *name;  /* escaped for a terminal, as `stack` is */
    char *stack; /* the heaviest stack through this line, one frame per line of text */
    struct tally tally;
    int64_t growth;              /* in bytes, since the earlier ranking */
    double calls, bytes;         /* allocated since the flag */
    double call_rate, byte_rate; /* per second, since the earlier ranking */
};

struct ranking {
    GPtrArray *sites;
    struct tally in_ram, on_gpu; /* the sums of the sites */
    uint64_t recent_ns, now_ns;  /* as in the game's profile */
};

enum top_order { BY_BYTES, BY_BLOCKS, BY_GROWTH, BY_CALL_RATE, BY_BYTE_RATE, TOP_ORDERS };

/* Takes a snapshot and ranks it. `earlier` may be NULL. */
struct ranking *ranking_take(pid_t pid, struct symbols *symbols, const struct ranking *earlier,
                             GError **error);
void ranking_sort(struct ranking *ranking, enum top_order order);
void ranking_free(struct ranking *ranking);
