/* The views other than leaks. Each is some sentences and tables, which every format can write
 * without knowing what they mean. */
#pragma once

#include "report/describe.h"

enum value_unit {
    UNIT_BYTES,
    UNIT_CHANGE,
    UNIT_COUNT,
    UNIT_RATE,
    UNIT_SHARE,
    UNIT_SECONDS,
    UNIT_TEXT
};
enum { MOST_COLUMNS = 12 };

/* A column with the heading "±" holds the error of the column before it. */
struct column {
    const char *key;
    const char *heading; /* NULL: only in JSON and CSV */
    enum value_unit unit;
};

/* Where blocks come from: a line, and the heaviest of the stacks that reach it. */
struct source {
    const struct sites *sites;
    uint32_t site, stacks;
    struct origin origin;
};

struct step {
    uint32_t point;
    double bytes;
};

/* What a line allocated between two points of the timeline. `start` and `end` are in seconds. */
struct line_spell {
    double start, end, calls, bytes;
};

struct row {
    struct source source; /* in a table of sites */
    char *label;          /* in any other table */
    char *remark;         /* may be NULL */
    char *chart;          /* a sparkline for text, or NULL */
    GArray *steps;        /* how its live bytes changed along the timeline, or NULL */
    GArray *spells;       /* of line_spell, in order and with no overlap; or NULL */
    double values[MOST_COLUMNS];
    const char *texts[MOST_COLUMNS]; /* in the columns of UNIT_TEXT; not owned, and may be NULL */
};

struct table {
    const char *key, *title;                 /* a table with no title is only in JSON and CSV */
    const char *label_key;                   /* NULL for a table of sites */
    struct column columns[MOST_COLUMNS + 1]; /* ends at a column with no key */
    /* This many leading columns are left blank in a row whose first value equals that of the row
     * above. */
    guint repeated;
    bool is_whole; /* --top does not cut it */
    GPtrArray *rows;
};

struct total {
    const char *key;
    double value;
};

/* How much a total has grown from one run to another. `bytes` is the estimate, and the true growth
 * is between `least` and `most`. */
struct growth {
    const char *name;
    double bytes, least, most;
    const char *doubt; /* why `least` and `most` differ */
};

typedef struct view {
    const char *name;
    const struct snapshot *snapshot;
    bool is_estimated;
    GPtrArray *warnings, *summary, *charts, *notes; /* of strings; charts are lines for text */
    GArray *totals;
    GArray *growths;   /* in a comparison: the struct growths that --fail-over judges */
    GPtrArray *tables; /* CSV has the first table, and any with the same columns */
} View;

void view_free(struct view *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

/* These do not need analysis_run. They fail if the snapshot lacks the data for the view.
 * `whole_run` is the option --all. */
typedef struct view *view_maker(const struct analysis *analysis, bool whole_run, GError **error);
view_maker view_churn, view_peak, view_timeline, view_resident, view_gpu;

/* The churn for the page's timeline. A spell is what one stack did in one slice of time. NULL if
 * the snapshot has no spells. */
struct view *view_spells(const struct analysis *analysis);

/* Compares two runs. The first `old_count` of the analysis's snapshots are the old run's. */
struct view *view_comparison(const struct analysis *analysis, guint old_count);
