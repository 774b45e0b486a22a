/* Memory over the session, and the sites behind its jumps. */
#include "common/text.h"
#include "report/views/build.h"
#include "report/views/lines.h"

#include <math.h>

enum { CHART_WIDTH = 56, ROW_CHART_WIDTH = 20, MOST_JUMPS = 8, SITES_IN_A_JUMP = 3 };

/* A jump is a run of points that each move by the first share of the highest bytes, the same way,
 * and together by the second. */
static const double least_step = 0.002, least_jump = 0.03;

/* Calls that were all counted at one moment are spread over so many seconds. */
static const double shortest_stretch = 0.01;

/* The columns of the tables of points, and of sites or tags. */
enum { TIME, LIVE, HIGHEST, RESIDENT, OUTSIDE, CALL_RATE, BYTE_RATE, FRAMES, GPU };
enum { MOST_BYTES, MOST_AT, END_BYTES, CHANGE };

/* The points that are shown. The first only starts the first stretch. */
struct range {
    const struct snapshot_point *points;
    uint32_t first, last;
    double start, end;
};

static struct range choose_range(const struct snapshot *snapshot, const struct filter *filter) {
    const struct snapshot_point *points = snapshot->points.at;
    uint32_t first = 0, last = (uint32_t)snapshot->points.count - 1;
    while (first < last && points[first + 1].time_ns / 1000000 <= filter->after_ms &&
           filter->after_ms)
        first++;
    while (last > first && filter->until_ms &&
           points[last - 1].time_ns / 1000000 >= filter->until_ms)
        last--;
    return (struct range){points, first, last, seconds_of(points[first].time_ns),
                          seconds_of(points[last].time_ns)};
}

static size_t cell_at(struct range range, double seconds, size_t width) {
    double cell = share_of(seconds - range.start, range.end - range.start) * (double)width;
    return (size_t)fmax(fmin(cell, (double)width - 1), 0);
}

static char *flags_between(const struct snapshot *snapshot, double after_ms, double until_ms) {
    GString *text = g_string_new(NULL);
    EACH(flag, snapshot->flags) {
        if (flag->time_ms <= after_ms || flag->time_ms > until_ms) continue;
        const char *label = snapshot_text(snapshot, flag->label);
        g_string_append_printf(text, "%s%td%s%s", text->len ? "; " : "",
                               flag - snapshot->flags.at + 1, *label ? " " : "", label);
    }
    return g_string_free(text, false);
}

static struct table *add_points(struct view *view, struct range range) {
    struct table *table =
        view_add_table(view, &(struct table){"points", NULL, "flags", .is_whole = true,
                                             .columns = {{"seconds", NULL, UNIT_SECONDS},
                                                         {"live_bytes", NULL, UNIT_BYTES},
                                                         {"highest_bytes", NULL, UNIT_BYTES},
                                                         {"resident_bytes", NULL, UNIT_BYTES},
                                                         {"outside_bytes", NULL, UNIT_BYTES},
                                                         {"calls_per_second", NULL, UNIT_RATE},
                                                         {"bytes_per_second", NULL, UNIT_BYTES},
                                                         {"frames", NULL, UNIT_COUNT},
                                                         {"gpu_bytes", NULL, UNIT_BYTES}}});
    for (uint32_t i = range.first; i <= range.last; i++) {
        const struct snapshot_point *point = &range.points[i],
                                    *before = i > range.first ? point - 1 : point;
        double time = seconds_of(point->time_ns), earlier = seconds_of(before->time_ns);
        table_add_row(table,
                      flags_between(view->snapshot, floor(earlier * 1000) - (point == before),
                                    floor(time * 1000)),
                      VALUES(time, (double)point->live_bytes,
                             (double)(point == before ? point->live_bytes : point->highest_bytes),
                             (double)point->resident_bytes, (double)point->outside_bytes,
                             share_of((double)point->calls - (double)before->calls,
                                      fmax(time - earlier, shortest_stretch)),
                             share_of((double)point->bytes - (double)before->bytes,
                                      fmax(time - earlier, shortest_stretch)),
                             (double)point->frames, (double)point->gpu_bytes));
    }
    return table;
}

/* Returns the highest value. A point's value holds for the whole stretch before it. */
static double add_chart(struct view *view, struct range range, const struct table *points,
                        guint column, const char *name) {
    double cells[CHART_WIDTH] = {0}, most = 0;
    for (guint i = 1; i < points->rows->len; i++) {
        const struct row *before = points->rows->pdata[i - 1], *row = points->rows->pdata[i];
        for (size_t cell = cell_at(range, before->values[TIME], CHART_WIDTH);
             cell <= cell_at(range, row->values[TIME], CHART_WIDTH); cell++)
            cells[cell] = fmax(cells[cell], row->values[column]);
        most = fmax(most, row->values[column]);
    }
    g_autoptr(GString) bars = g_string_new(NULL);
    add_sparkline(bars, cells, CHART_WIDTH);
    if (column == CALL_RATE)
        add_sentence(view->charts, "%-8s %s %.0f", name, bars->str, most);
    else if (most > 0)
        add_sentence(view->charts, "%-8s %s %s", name, bars->str, amount_text(most).text);
    return most;
}

static void add_flags_and_axis(struct view *view, struct range range) {
    struct table *table =
        view_add_table(view, &(struct table){"flags", "Flags", "label",
                                             .columns = {{"flag", "FLAG", UNIT_COUNT},
                                                         {"seconds", "AT", UNIT_SECONDS}}});
    g_autofree char *marks = g_strnfill(CHART_WIDTH, ' ');
    EACH(flag, view->snapshot->flags) {
        double seconds = flag->time_ms / 1e3;
        ptrdiff_t number = flag - view->snapshot->flags.at + 1;
        if (seconds < range.start - 1e-3 || seconds > range.end) continue;
        marks[cell_at(range, seconds, CHART_WIDTH)] = "^123456789"[number <= 9 ? number : 0];
        table_add_row(table, g_strdup(snapshot_text(view->snapshot, flag->label)),
                      VALUES((double)number, seconds));
    }
    if (table->rows->len) add_sentence(view->charts, "%-8s %s", "flags", g_strchomp(marks));
    add_sentence(view->charts, "%-8s %-*s%*s", "", CHART_WIDTH / 2, time_text(range.start).text,
                 CHART_WIDTH / 2, time_text(range.end).text);
}

/* Steps are numbered from the first point that is shown, which has all that came before. */
static void add_step(struct row *row, struct range range, const struct snapshot_change *change) {
    struct step step = {MAX(change->point, range.first) - range.first, (double)change->bytes};
    if (!row->steps) row->steps = g_array_new(false, false, sizeof step);
    struct step *last =
        row->steps->len ? &g_array_index(row->steps, struct step, row->steps->len - 1) : NULL;
    if (last && last->point == step.point)
        last->bytes += step.bytes;
    else
        g_array_append_val(row->steps, step);
}

static void follow_steps(struct row *row, struct range range) {
    double cells[ROW_CHART_WIDTH] = {0}, bytes = 0;
    size_t filled = 0;
    for (guint i = 0; i < row->steps->len; i++) {
        struct step step = g_array_index(row->steps, struct step, i);
        double time = seconds_of(range.points[range.first + step.point].time_ns);
        while (filled < cell_at(range, time, ROW_CHART_WIDTH)) cells[++filled] = bytes;
        bytes += step.bytes;
        cells[filled] = fmax(cells[filled], bytes);
        if (step.point) row->values[CHANGE] += step.bytes;
        if (bytes <= row->values[MOST_BYTES]) continue;
        row->values[MOST_BYTES] = bytes;
        row->values[MOST_AT] = time;
    }
    while (filled < ROW_CHART_WIDTH - 1) cells[++filled] = bytes;
    row->values[END_BYTES] = fmax(bytes, 0);
    GString *chart = g_string_new(NULL);
    add_sparkline(chart, cells, ROW_CHART_WIDTH);
    row->chart = g_string_free(chart, false);
}

/* `lines` is NULL for the table of tags. */
static struct table *add_series(struct view *view, struct range range, const struct lines *lines,
                                const char *key, const char *title) {
    const struct snapshot *snapshot = view->snapshot;
    struct table *table =
        view_add_table(view, &(struct table){key, title, lines ? NULL : "tag",
                                             .columns = {{"highest_bytes", "HIGHEST", UNIT_BYTES},
                                                         {"highest_seconds", "AT", UNIT_SECONDS},
                                                         {"live_bytes", "AT END", UNIT_BYTES},
                                                         {"change_bytes", NULL, UNIT_CHANGE}}});
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    EACH(change, snapshot->changes) {
        if (change->point > range.last || !change->whole_tag == !lines) continue;
        const struct line *line =
            lines ? lines_find(lines, snapshot, change->site, change->tag) : NULL;
        const struct snapshot_tag *tag =
            lines || change->tag == SNAPSHOT_NONE ? NULL : &snapshot->tags.at[change->tag];
        const void *owner = line ? (const void *)line : tag;
        if (!owner) continue;
        struct row *row = g_hash_table_lookup(rows, owner);
        if (!row) {
            row = table_add_row(table, tag ? g_strdup(snapshot_text(snapshot, tag->name)) : NULL,
                                VALUES(0));
            if (line) row->source = line->source;
            g_hash_table_insert(rows, (void *)owner, row);
        }
        add_step(row, range, change);
    }
    for (guint i = 0; i < table->rows->len; i++) follow_steps(table->rows->pdata[i], range);
    table_sort(table, MOST_BYTES);
    return table;
}

/* From the end of one shown point to the end of another. */
struct jump {
    uint32_t from, to;
    double bytes;
};

static int largest_jump_first(const void *left, const void *right) {
    double a = fabs(((const struct jump *)left)->bytes),
           b = fabs(((const struct jump *)right)->bytes);
    return (a < b) - (a > b);
}

static int earliest_jump_first(const void *left, const void *right) {
    return (int)((const struct jump *)left)->from - (int)((const struct jump *)right)->from;
}

static GArray *find_jumps(struct range range, double highest) {
    GArray *jumps = g_array_new(false, false, sizeof(struct jump));
    const struct snapshot_point *points = range.points + range.first;
    struct jump run = {0};
    for (uint32_t i = 1, count = range.last - range.first + 1; i <= count; i++) {
        double step =
            i < count ? (double)points[i].live_bytes - (double)points[i - 1].live_bytes : 0;
        if (fabs(step) < least_step * highest) step = 0;
        if (step * run.bytes <= 0) {
            if (fabs(run.bytes) > least_jump * highest) g_array_append_val(jumps, run);
            run = (struct jump){.from = i - 1};
        }
        run.to = i;
        run.bytes += step;
    }
    g_array_sort(jumps, largest_jump_first);
    g_array_set_size(jumps, MIN(jumps->len, MOST_JUMPS));
    g_array_sort(jumps, earliest_jump_first);
    return jumps;
}

static double change_in(const struct row *row, struct jump jump) {
    double bytes = 0;
    for (guint i = 0; i < row->steps->len; i++) {
        struct step step = g_array_index(row->steps, struct step, i);
        if (step.point > jump.from && step.point <= jump.to) bytes += step.bytes;
    }
    return bytes;
}

/* Adds a row for each of the sites that moved most in the jump's direction. */
static void add_jump(struct table *table, struct range range, struct jump jump,
                     const struct table *sites) {
    const struct snapshot_point *points = range.points + range.first;
    g_autofree double *shares = g_new(double, sites->rows->len + 1);
    for (guint i = 0; i < sites->rows->len; i++)
        shares[i] = change_in(sites->rows->pdata[i], jump) / jump.bytes;
    for (int place = 0; place < SITES_IN_A_JUMP && sites->rows->len; place++) {
        guint best = 0;
        for (guint i = 1; i < sites->rows->len; i++) best = shares[i] > shares[best] ? i : best;
        if (shares[best] < (place ? least_jump : least_step)) return;
        table_add_row(table, NULL,
                      VALUES(seconds_of(points[jump.from].time_ns),
                             seconds_of(points[jump.to].time_ns), jump.bytes,
                             shares[best] * jump.bytes))
            ->source = ((struct row *)sites->rows->pdata[best])->source;
        shares[best] = 0;
    }
}

struct view *view_timeline(const struct analysis *analysis, bool whole_run, GError **error) {
    (void)whole_run;
    struct view *view = view_of_profile("timeline", analysis, error);
    if (!view) return NULL;
    struct range range = choose_range(view->snapshot, &analysis->filter);
    const struct table *points = add_points(view, range);
    double highest = add_chart(view, range, points, HIGHEST, "live");
    double resident = add_chart(view, range, points, RESIDENT, "RSS");
    add_chart(view, range, points, OUTSIDE, "non-heap");
    add_chart(view, range, points, GPU, "GPU");
    add_chart(view, range, points, CALL_RATE, "calls/s");
    add_sentence(view->summary,
                 "From %s to %s, live blocks went from %s to %s%s, and were %s%s at most. RSS was "
                 "%s at most.",
                 time_text(range.start).text, time_text(range.end).text,
                 size_text(range.points[range.first].live_bytes).text, view_mark(view),
                 size_text(range.points[range.last].live_bytes).text, view_mark(view),
                 amount_text(highest).text, amount_text(resident).text);
    if (range.last > range.first + 1 && !range.points[range.last - 1].resident_bytes)
        add_sentence(view->notes, "RSS was not followed, since that takes the control thread.");
    view_add_total(view, "start_seconds", range.start);
    view_add_total(view, "end_seconds", range.end);
    view_add_total(view, "highest_bytes", highest);

    struct table *jumps = view_add_table(
        view, &(struct table){"jumps", "The largest jumps, and the sites behind them",
                              .repeated = 3, .is_whole = true,
                              .columns = {{"start_seconds", "FROM", UNIT_SECONDS},
                                          {"end_seconds", "TO", UNIT_SECONDS},
                                          {"jump_bytes", "JUMP", UNIT_CHANGE},
                                          {"change_bytes", "OF IT", UNIT_CHANGE}}});
    g_autoptr(Lines) lines = lines_new(analysis, analysis->sites, MEMORY_HEAP, weigh_by_peak);
    g_autoptr(Lines) gpu_lines = lines_new(analysis, analysis->sites, MEMORY_GPU, weigh_by_peak);
    const struct table *sites = add_series(view, range, lines, "sites", "The largest sites");
    add_series(view, range, NULL, "tags", "Tags");
    add_series(view, range, gpu_lines, "gpu_sites", "The largest sites of GPU objects");
    g_autoptr(GArray) found = find_jumps(range, highest);
    for (guint i = 0; i < found->len; i++)
        add_jump(jumps, range, g_array_index(found, struct jump, i), sites);
    add_flags_and_axis(view, range);
    view_advise(view, sites);
    return view;
}
