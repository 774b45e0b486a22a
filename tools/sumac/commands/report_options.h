/* Parses and validates the arguments of `sumac report` and `sumac compare`. */
#pragma once

#include "report/dump.h"
#include "report/owners.h"

struct format {
    const char *name;
    const char *endings; /* file extensions that imply this format, separated by spaces */
    /* NULL for the dump, which needs no analysis. */
    void (*write)(const struct analysis *analysis, const struct layout *layout, FILE *out);
    /* Writes the views other than leaks. NULL if `write` serves for them too. */
    void (*write_view)(const struct view *view, const struct layout *layout, FILE *out);
    /* Writes the tree of owners. NULL whenever `write_view` is NULL. */
    void (*write_owners)(const struct owners_view *view, const struct layout *layout, FILE *out);
};

/* The options are static, and are never freed. */
struct report_options {
    char **snapshots; /* NULL-terminated paths */
    const struct format *format;
    view_maker *make_view; /* NULL for the leaks and the owners */
    bool shows_owners;
    bool has_address; /* --at was given: show the owners of the block at `address` */
    uint64_t address;
    char *output;
    double fail_over; /* for `sumac compare`; infinite if not given */
    struct layout layout;
    gboolean by_line, by_stack, no_fold, lists_holders, needs_contents, hides_contents;
    gboolean auto_skip, no_auto_skip; /* by default, every format but the dump skips wrappers */
    struct dump_columns columns;
    char *from, *to;
    struct filter filter; /* complete except for the allocation numbers */
    char **skip, **suppressions;
    struct search_options search;
};

/* These print a message and exit if the arguments are invalid. */
const struct report_options *report_options_parse(int argc, char **argv);
const struct report_options *compare_options_parse(int argc, char **argv);

/* A game that was never tracked has no leaks to list. So if no view was named, this changes the
 * view to the owners. Fails if the options need tracking. */
bool report_options_suit_untracked(const char *path, GError **error);
