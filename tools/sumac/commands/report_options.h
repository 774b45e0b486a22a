/* Parses and validates the arguments of `sumac report`. */
#pragma once

#include "report/formats.h"

struct format {
    const char *name;
    const char *endings; /* of the output files that imply it, separated by spaces */
    /* NULL for the dump, which needs no analysis. */
    void (*write)(const struct analysis *analysis, const struct layout *layout, FILE *out);
};

/* The options are static, and are never freed. */
struct report_options {
    char **snapshots; /* NULL-terminated paths */
    const struct format *format;
    char *output;
    struct layout layout;
    gboolean by_line, ids, all, needs_contents, hides_contents;
    char *from, *to;
    struct filter filter; /* complete except for the allocation numbers */
    char **skip, **suppressions;
    struct search_options search;
};

/* Prints a message and exits if the arguments are invalid. */
const struct report_options *report_options_parse(int argc, char **argv);
