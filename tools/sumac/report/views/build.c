#include "report/views/build.h"

#include "common/messages.h"
#include "reader/coverage.h"
#include "reader/wrappers.h"
#include "report/warning.h"

#include <math.h>

enum { ROWS_ADVISED = 10 };

static void row_free(void *pointer) {
    struct row *row = pointer;
    g_free(row->label);
    g_free(row->remark);
    g_free(row->chart);
    if (row->steps) g_array_unref(row->steps);
    if (row->spells) g_array_unref(row->spells);
    g_free(row);
}

static void table_free(void *table) {
    g_ptr_array_unref(((struct table *)table)->rows);
    g_free(table);
}

struct view *view_new(const char *name, const struct analysis *analysis) {
    struct view view = {.name = name,
                        .snapshot = analysis->snapshot,
                        .warnings = analysis_warnings(analysis),
                        .summary = g_ptr_array_new_with_free_func(g_free),
                        .charts = g_ptr_array_new_with_free_func(g_free),
                        .notes = g_ptr_array_new_with_free_func(g_free),
                        .totals = g_array_new(false, false, sizeof(struct total)),
                        .growths = g_array_new(false, false, sizeof(struct growth)),
                        .tables = g_ptr_array_new_with_free_func(table_free)};
    return g_memdup2(&view, sizeof view);
}

void view_free(struct view *view) {
    g_ptr_array_unref(view->warnings);
    g_ptr_array_unref(view->summary);
    g_ptr_array_unref(view->charts);
    g_ptr_array_unref(view->notes);
    g_array_unref(view->totals);
    g_array_unref(view->growths);
    g_ptr_array_unref(view->tables);
    g_free(view);
}

void profile_add_notes(GPtrArray *notes, const struct snapshot_profile *profile) {
    if (profile->traits & SNAPSHOT_ACCOUNTS_MERGED)
        add_sentence(notes, "The game had more stacks than its profile has room for. The "
                            "least used count as Undetermined, which widens each ±.");
    if (!(profile->traits & SNAPSHOT_LOGS_ARE_STAMPED))
        add_sentence(notes, "The snapshot is from release 0.2, whose figures for single sites "
                            "can be far off. Take another with this release.");
    if (profile->traits & SNAPSHOT_COUNTS_DROPPED)
        add_sentence(notes, "Some calls could not be counted, while a thread was suspended "
                            "inside Sumac. Every figure may be off.");
}

struct view *view_of_profile(const char *name, const struct analysis *analysis, GError **error) {
    const struct snapshot *snapshot = analysis->snapshot;
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    bool was_tracked = snapshot_was_tracked(snapshot->process);
    if (!was_tracked || snapshot->process->traits & SNAPSHOT_FROM_OUTSIDE) {
        fail_with(error, "%s has no profile, so there is no %s view. %s", snapshot->path, name,
                  was_tracked ? "It was read from a core file or with ptrace, and only the game "
                                "itself can give its profile"
                              : "The game was never tracked; use --view owners, or 'sumac run "
                                "--track'");
        return NULL;
    }
    if (!profile || !snapshot->points.count) {
        fail_with(error,
                  "%s has no profile, so there is no %s view. It is from an earlier release, or "
                  "the game had no memory for one; take another snapshot",
                  snapshot->path, name);
        return NULL;
    }
    struct view *view = view_new(name, analysis);
    view->is_estimated = coverage_has_level(snapshot, 0, LEVEL_SAMPLE);
    coverage_add_notes(view->notes, snapshot, 0, true);
    wrappers_add_note(view->notes, analysis->symbols);
    profile_add_notes(view->notes, profile);
    const struct filter *filter = &analysis->filter;
    if (filter->tags || filter->modules || filter->files || filter->functions ||
        analysis->suppressions->patterns->len)
        add_sentence(view->notes, "Filters and suppressions leave some sites out.");
    if (filter->heaps)
        add_sentence(view->notes, "This view is of every heap: --heap does not apply to it.");
    return view;
}

void add_sentence(GPtrArray *sentences, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(sentences, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void view_add_total(struct view *view, const char *key, double value) {
    g_array_append_vals(view->totals, &(struct total){key, value}, 1);
}

struct table *view_add_table(struct view *view, const struct table *pattern) {
    struct table *table = g_memdup2(pattern, sizeof *pattern);
    table->rows = g_ptr_array_new_with_free_func(row_free);
    g_ptr_array_add(view->tables, table);
    return table;
}

struct row *table_add_row(struct table *table, char *label, const double values[MOST_COLUMNS]) {
    struct row *row = g_new0(struct row, 1);
    row->label = label;
    memcpy(row->values, values, sizeof row->values);
    g_ptr_array_add(table->rows, row);
    return row;
}

static int largest_first(const void *left, const void *right, void *column) {
    double a = (*(struct row *const *)left)->values[GPOINTER_TO_UINT(column)];
    double b = (*(struct row *const *)right)->values[GPOINTER_TO_UINT(column)];
    return (a < b) - (a > b);
}

void table_sort(struct table *table, guint column) {
    g_ptr_array_sort_with_data(table->rows, largest_first, GUINT_TO_POINTER(column));
}

void view_hide_zero_errors(struct view *view) {
    for (guint i = 0; i < view->tables->len; i++) {
        struct table *table = view->tables->pdata[i];
        for (struct column *column = table->columns; column->key; column++) {
            bool is_needed = g_strcmp0(column->heading, "±") != 0;
            for (guint row = 0; !is_needed && row < table->rows->len; row++)
                is_needed =
                    ((struct row *)table->rows->pdata[row])->values[column - table->columns];
            if (!is_needed) column->heading = NULL;
        }
    }
}

void view_advise(struct view *view, const struct table *table) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < MIN(table->rows->len, ROWS_ADVISED); i++) {
        struct origin origin = ((struct row *)table->rows->pdata[i])->source.origin;
        if (origin.frame && !origin.is_driver)
            advise_on_module(view->notes, seen, origin.frame->address.module);
    }
}

/* The margin of error of a sum of samples, none of which stands for more than `heaviest`. The
 * second term covers estimates from few samples, which understate their own variance. */
static double sampling_error(double estimate, double heaviest, double sureness) {
    return sureness * sqrt(estimate * heaviest) + sureness * sureness * heaviest;
}

/* Each byte is sampled independently, so the sampling interval bounds the variance whatever the
 * blocks' sizes. */
double sampled_bytes_error(const struct snapshot *snapshot, double bytes, double sureness) {
    if (!coverage_has_level(snapshot, 0, LEVEL_SAMPLE)) return 0;
    return ceil(sampling_error(bytes, (double)snapshot->process->sample_interval, sureness));
}

/* The calls may all be from a time that was not sampled, while more calls of their size were missed
 * at another time. So a sample's weight is taken as at least `usual`, the weight of a block of
 * their mean size. */
double sampled_calls_error(const struct snapshot *snapshot, double calls, double bytes,
                           double heaviest_sample, double sureness) {
    if (!coverage_has_level(snapshot, 0, LEVEL_SAMPLE)) return 0;
    double usual = 1 + (double)snapshot->process->sample_interval * calls / fmax(bytes, 1);
    return sampling_error(calls, fmax(heaviest_sample, usual), sureness);
}

struct measured_text measured_text(struct size_text value, double error_bytes) {
    struct measured_text result;
    g_snprintf(result.text, sizeof result.text, "%s%s%s", value.text, error_bytes > 0 ? " ±" : "",
               error_bytes > 0 ? amount_text(error_bytes).text : "");
    return result;
}
