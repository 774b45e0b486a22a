/* What the views are built with. */
#pragma once

#include "report/views.h"

struct view *view_new(const char *name, const struct analysis *analysis);

/* The same with the notes on a profile, or NULL if the snapshot has none. */
struct view *view_of_profile(const char *name, const struct analysis *analysis, GError **error);

/* Adds a sentence on each thing that has made the profile less exact. */
void profile_add_notes(GPtrArray *notes, const struct snapshot_profile *profile);

G_GNUC_PRINTF(2, 3) void add_sentence(GPtrArray *sentences, const char *format, ...);
void view_add_total(struct view *view, const char *key, double value);
struct table *view_add_table(struct view *view, const struct table *pattern);

/* The row takes the label, which is NULL in a table of sites. */
struct row *table_add_row(struct table *table, char *label, const double values[MOST_COLUMNS]);
#define VALUES(...) ((const double[MOST_COLUMNS]){__VA_ARGS__})

/* Largest first. Equal rows keep their order. */
void table_sort(struct table *table, guint column);

/* Call it last. An error that is 0 in every row is then only in JSON and CSV. */
void view_hide_zero_errors(struct view *view);

/* Adds advice on the debug files that the first rows lack. */
void view_advise(struct view *view, const struct table *table);

static inline double share_of(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static inline double seconds_of(uint64_t nanoseconds) {
    return (double)nanoseconds / 1e9;
}

static inline const char *view_mark(const struct view *view) {
    return view->is_estimated ? "~" : "";
}
