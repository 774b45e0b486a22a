/* What the views are built with: sentences, tables, and the margins of error of sampled figures. */
#pragma once

#include "common/text.h"
#include "reader/snapshot.h"
#include "report/views.h"

struct view *view_new(const char *name, const struct analysis *analysis);

/* Like view_new, but adds the notes on the profile. Fails if the snapshot has no profile. */
struct view *view_of_profile(const char *name, const struct analysis *analysis, GError **error);

/* Adds a sentence on each thing that has made the profile less exact. */
void profile_add_notes(GPtrArray *notes, const struct snapshot_profile *profile);

G_GNUC_PRINTF(2, 3) void add_sentence(GPtrArray *sentences, const char *format, ...);
void view_add_total(struct view *view, const char *key, double value);
struct table *view_add_table(struct view *view, const struct table *pattern);

/* The row takes ownership of `label`, which is NULL in a table of sites. */
struct row *table_add_row(struct table *table, char *label, const double values[MOST_COLUMNS]);
#define VALUES(...) ((const double[MOST_COLUMNS]){__VA_ARGS__})

/* Sorts the rows by a column, largest first. Equal rows keep their order. */
void table_sort(struct table *table, guint column);

/* Hides each "±" column that is 0 in every row, except from JSON and CSV. Call it last. */
void view_hide_zero_errors(struct view *view);

/* Adds advice on the debug files that the first rows lack. */
void view_advise(struct view *view, const struct table *table);

/* True if an account or a spell at `site` is the sum of the stacks for which the profile had no
 * room. The snapshot must have a profile. */
static inline bool is_merged_site(const struct snapshot *snapshot, uint32_t site) {
    return site == SNAPSHOT_NONE && snapshot_profile(snapshot)->traits & SNAPSHOT_ACCOUNTS_MERGED;
}

static inline double share_of(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

static inline double seconds_of(uint64_t nanoseconds) {
    return (double)nanoseconds / 1e9;
}

static inline const char *view_mark(const struct view *view) {
    return view->is_estimated ? "~" : "";
}

/* The widths of margins of error, in standard deviations. SURE_OF_ONE is a 95% interval for one
 * estimate. SURE_OF_HIGHEST is for a peak: the highest of many estimates is likely to be too high.
 * SURE_FOR_GATE is for --fail-over, which runs thousands of times and must hardly ever be wrong. */
#define SURE_OF_ONE 1.96
#define SURE_OF_HIGHEST 4.0
#define SURE_FOR_GATE 5.0

/* The margin of error of an estimate of the heap's bytes. 0 if the game was never sampled. */
double sampled_bytes_error(const struct snapshot *snapshot, double bytes, double sureness);

/* The margin of error of an estimate of `calls`, which asked for `bytes` in all. 0 if the game was
 * never sampled. `heaviest_sample` is the most blocks that one of their samples stands for. */
double sampled_calls_error(const struct snapshot *snapshot, double calls, double bytes,
                           double heaviest_sample, double sureness);

/* "1.5 MB", or "1.5 MB ±8.0 KB" if there is an error. */
struct measured_text {
    char text[2 * sizeof(struct size_text) + 4];
};
struct measured_text measured_text(struct size_text value, double error_bytes);
