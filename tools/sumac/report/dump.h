/* Writes a dump: one line for each block, in order of allocation. The caller checks the stream for
 * write errors. */
#pragma once

#include "reader/selection.h"

#include <stdio.h>

/* The columns after the usual four. If the game has heaps, each block's heap follows them. */
struct dump_columns {
    gboolean ids;       /* the stable id */
    gboolean functions; /* the site's function, and what the block is */
};

struct dump_totals {
    struct tally in_ram, on_gpu;
};

/* Returns the totals of the listed blocks. If `out` is NULL, the blocks are only counted. In a dump
 * of lost blocks, the blocks that a system library made for itself come last. They are left out of
 * the totals, and mentioned on standard error. */
struct dump_totals dump_write(const struct sites *sites, const struct filter *filter,
                              struct suppressions *suppressions, struct dump_columns columns,
                              FILE *out);

/* Prints on standard error how much was suppressed, and which binaries could not be used. */
void dump_explain(const struct sites *sites, const struct suppressions *suppressions);

/* Each field may be zero. The game's own `skip` and `suppressions` options also apply. */
struct dump_options {
    struct search_options search;
    char **skip;         /* lists of patterns; NULL-terminated */
    char **suppressions; /* paths; NULL-terminated */
    struct dump_columns columns;
    gboolean auto_skip; /* look past the wrappers that are found */
};

/* Runs dump_write and dump_explain on the snapshot's unflagged blocks. */
bool dump_unflagged(const struct snapshot *snapshot, const struct dump_options *options, FILE *out,
                    struct dump_totals *listed, GError **error);

/* Names on standard error each suppression and skip pattern that has had no effect, since it may be
 * misspelt. */
void name_unused_patterns(const struct symbols *symbols, const struct suppressions *suppressions);
