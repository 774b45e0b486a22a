/* Writes an analysis in each output format. The caller checks the stream for write errors. */
#pragma once

#include "report/describe.h"

#include <stdio.h>

struct layout {
    int top;         /* how many groups to show: 0 for all, or -1 for the format's own choice */
    gboolean stacks; /* text: show whole stacks */
};

void write_text(const struct analysis *analysis, const struct layout *layout, FILE *out);
void write_csv(const struct analysis *analysis, const struct layout *layout, FILE *out);
void write_json(const struct analysis *analysis, const struct layout *layout, FILE *out);
void write_html(const struct analysis *analysis, const struct layout *layout, FILE *out);
void write_pprof(const struct analysis *analysis, const struct layout *layout, FILE *out);

/* How many of `groups` to show. `usual` is the format's own choice. */
static inline guint layout_count(const struct layout *layout, const GPtrArray *groups,
                                 guint usual) {
    return MIN(groups->len, layout->top < 0 ? usual : layout->top ? (guint)layout->top : G_MAXUINT);
}
