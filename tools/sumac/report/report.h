/* The half of the command that works on snapshot files. Errors carry a whole message for the
 * user, without the program's name or a newline. */
#pragma once

#include "symbols/symbols.h"

#include <stdio.h>

/* `sumac report`; argv[0] is "report". Returns the exit status. */
int report_command(int argc, char **argv);

/* Zero is the default for each. The game's own `skip` and `suppressions`, which the snapshot
 * records, apply as well. */
struct dump_options {
    struct symbol_options symbols;
    char **skip;         /* NULL-terminated lists of patterns */
    char **suppressions; /* NULL-terminated paths */
    bool ids;            /* add the column of stable ids */
};

struct dump_totals {
    uint64_t blocks, bytes; /* what was listed */
    uint64_t suppressed_blocks, suppressed_bytes;
};

/* Writes the dump of a snapshot's unflagged blocks to `out`, or only counts them if that is NULL.
 * For an unlinked file, give /proc/self/fd/N. What suppressions hid, and any binary that has
 * changed, is said on standard error. The caller flushes and closes `out`, and checks both. */
bool report_write_dump(const char *snapshot_path, const struct dump_options *options, FILE *out,
                       struct dump_totals *totals, GError **error);

/* Whether a suppressions file can be read and is well formed, to refuse it before a game starts. */
bool report_check_suppressions(const char *path, GError **error);
