/* What the user asked `sumac report` for. */
#pragma once

#include "report/formats/formats.h"

struct format {
    const char *name;
    const char *endings; /* of the output files that imply it, separated by spaces */
    /* NULL for the dump, which needs no analysis. */
    void (*write)(const struct analysis *analysis, const struct layout *layout, FILE *out);
};

/* It lasts as long as the process. */
struct request {
    char **snapshots; /* NULL-terminated paths */
    const struct format *format;
    char *output;
    struct layout layout;
    gboolean by_line, ids, all, needs_contents, hides_contents;
    char *from, *to;
    struct filter filter; /* all of it but the allocation numbers */
    char **skip, **suppressions;
    struct symbol_options symbols;
};

/* Exits, with the reason, if the arguments make no sense. */
const struct request *request_parse(int argc, char **argv);
