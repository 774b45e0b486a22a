/* Writes an analysis in each output format. The caller checks the stream for write errors. */
#pragma once

#include "report/views.h"

#include <stdio.h>

struct layout {
    int top;          /* how many groups to show: 0 for all, or -1 for the format's own choice */
    gboolean stacks;  /* text: show whole stacks */
    const char *view; /* HTML: the view that comes first */
    gboolean whole_run;
    int depth;   /* for the owners: how many levels to show, or 0 for all */
    char *focus; /* for the owners: show only entries with this in their names; or NULL */
};

void write_text(const struct analysis *analysis, const struct layout *layout, FILE *out);
void write_csv(const struct analysis *analysis, const struct layout *layout, FILE *out);
void write_json(const struct analysis *analysis, const struct layout *layout, FILE *out);
void write_html(const struct analysis *analysis, const struct layout *layout, FILE *out);
void write_pprof(const struct analysis *analysis, const struct layout *layout, FILE *out);

/* These write the views other than leaks. HTML and pprof need no such function: the page has every
 * view, and a pprof profile is the same for each. */
void write_view_text(const struct view *view, const struct layout *layout, FILE *out);
void write_view_csv(const struct view *view, const struct layout *layout, FILE *out);
void write_view_json(const struct view *view, const struct layout *layout, FILE *out);

/* Prints the warnings and notes, for which CSV has no place, on standard error. */
void print_sentences_of(const struct view *view);

/* These append cells to a CSV row, each after a comma. csv_add_text adds one cell, and
 * csv_add_place adds the file, line, function and module. */
void csv_add_text(GString *row, const char *text);
void csv_add_place(GString *row, struct origin origin);

/* How many of `groups` to show. `usual` is the format's own choice. */
static inline guint layout_count(const struct layout *layout, const GPtrArray *groups,
                                 guint usual) {
    return MIN(groups->len, layout->top < 0 ? usual : layout->top ? (guint)layout->top : G_MAXUINT);
}

static inline guint layout_rows(const struct layout *layout, const struct table *table,
                                guint usual) {
    return table->is_whole ? table->rows->len : layout_count(layout, table->rows, usual);
}
