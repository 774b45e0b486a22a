/* Each line's churn along the timeline. The page sums it for the stretch that the user chooses. */
#include "reader/coverage.h"
#include "report/views/build.h"
#include "report/views/lines.h"

enum { MOST_LINES = 500 }; /* more would make the page much larger */
enum { CALLS };            /* the column */

/* The index of the first point at or after `time_ns`, kept between 1 and the last point. */
static uint32_t point_at(const struct snapshot *snapshot, uint64_t time_ns) {
    uint32_t low = 1, high = (uint32_t)snapshot->points.count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (snapshot->points.at[middle].time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return high;
}

static int earliest_first(const void *left, const void *right) {
    const struct line_spell *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Merges the spells of a line's stacks where they overlap in time. That loses nothing, since the
 * page can start or end a stretch only at a point that no spell crosses. */
static void combine_overlaps(GArray *spells) {
    g_array_sort(spells, earliest_first);
    guint kept = 0;
    for (guint i = 0; i < spells->len; i++) {
        struct line_spell spell = g_array_index(spells, struct line_spell, i);
        struct line_spell *last = kept ? &g_array_index(spells, struct line_spell, kept - 1) : NULL;
        if (!last || spell.start >= last->end) {
            g_array_index(spells, struct line_spell, kept++) = spell;
            continue;
        }
        last->end = MAX(last->end, spell.end);
        last->calls += spell.calls;
        last->bytes += spell.bytes;
    }
    g_array_set_size(spells, kept);
}

static void add_spell(struct row *row, const struct snapshot *snapshot,
                      const struct snapshot_spell *spell) {
    uint32_t first = point_at(snapshot, spell->first_ns), last = point_at(snapshot, spell->last_ns);
    struct line_spell added = {seconds_of(snapshot->points.at[first - 1].time_ns),
                               seconds_of(snapshot->points.at[last].time_ns),
                               (double)spell->churn.calls, (double)spell->churn.bytes};
    if (spell->churn.calls) g_array_append_val(row->spells, added);
}

struct view *view_spells(const struct analysis *analysis) {
    const struct snapshot *snapshot = analysis->snapshot;
    if (!snapshot->spells.count || snapshot->points.count < 2 || !snapshot_profile(snapshot))
        return NULL;
    struct view *view = view_new("spells", analysis);
    view->is_estimated = coverage_has_level(snapshot, 0, LEVEL_SAMPLE);
    struct table *table =
        view_add_table(view, &(struct table){"sites", .is_whole = true,
                                             .columns = {{"calls", NULL, UNIT_COUNT},
                                                         {"heaviest_sample", NULL, UNIT_COUNT}}});
    g_autoptr(Lines) lines = lines_new(analysis, analysis->sites, MEMORY_HEAP, weigh_by_calls);
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < lines->list->len; i++) {
        struct line *line = lines->list->pdata[i];
        struct row *row = table_add_row(
            table, NULL, VALUES((double)line->sum.total.calls, line->sum.heaviest_sample));
        row->source = line->source;
        g_hash_table_insert(rows, line, row);
        row->spells = g_array_new(false, false, sizeof(struct line_spell));
    }
    struct snapshot_churn merged = {0};
    EACH(spell, snapshot->spells) {
        struct row *row =
            g_hash_table_lookup(rows, lines_find(lines, snapshot, spell->site, spell->tag));
        if (is_merged_site(snapshot, spell->site))
            snapshot_churn_add(&merged, &spell->churn);
        else if (row)
            add_spell(row, snapshot, spell);
    }
    table_sort(table, CALLS);
    view_add_total(view, "calls_of_others",
                   table->rows->len > MOST_LINES
                       ? ((struct row *)table->rows->pdata[MOST_LINES])->values[CALLS]
                       : 0);
    g_ptr_array_set_size(table->rows, (gint)MIN(table->rows->len, MOST_LINES));
    for (guint i = 0; i < table->rows->len; i++)
        combine_overlaps(((struct row *)table->rows->pdata[i])->spells);
    view_add_total(view, "merged_calls", (double)merged.calls);
    view_add_total(view, "merged_bytes", (double)merged.bytes);
    view_add_total(view, "sample_interval",
                   view->is_estimated ? (double)snapshot->process->sample_interval : 0);
    return view;
}
