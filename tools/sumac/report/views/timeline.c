/* The timeline view: memory over the session, its largest jumps, and the sites behind them. A
 * stretch is the time between two neighbouring points. */
#include "reader/flag_range.h"
#include "report/views/build.h"
#include "report/views/lines.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_JUMPS = 8, SITES_IN_A_JUMP = 3 };

/* Both are shares of the highest live bytes. A move of less than `least_step` does not extend a
 * jump, and a jump of no more than `least_jump` is not listed. add_jump reuses them as shares of a
 * jump, to leave out the sites that moved little. */
static const double least_step = 0.002, least_jump = 0.03;

/* A jump ends if it stalls for this share of the time shown, or goes back by over half of its size.
 * So a level's load is one jump, even if it stutters or uses scratch memory. */
static const double longest_pause = 0.1;

/* A rise or a fall in live bytes, between the points with indexes `from` and `to`. */
struct jump {
    uint32_t from, to;
    double bytes;
};

static int earliest_jump_first(const void *left, const void *right) {
    return (int)((const struct jump *)left)->from - (int)((const struct jump *)right)->from;
}

static double rise(const struct snapshot_point *points, uint32_t from, uint32_t to) {
    return (double)points[to].live_bytes - (double)points[from].live_bytes;
}

struct search {
    const struct snapshot_point *points;
    uint32_t count;
    double step, patience_ns;
    bool *is_taken; /* by point: the stretch before it is already part of a jump */
};

/* The largest jump that starts at point `from`. */
static struct jump follow_jump(const struct search *search, uint32_t from) {
    const struct snapshot_point *points = search->points;
    double direction = copysign(1, rise(points, from, from + 1)), furthest = 0, setback = 0;
    struct jump jump = {from, from, 0};
    for (uint32_t next = from + 1, top = from; next < search->count && !search->is_taken[next];
         next++) {
        double distance = direction * rise(points, from, next);
        if (distance <= 0 ||
            (double)(points[next - 1].time_ns - points[top].time_ns) > search->patience_ns)
            break;
        setback = fmax(setback, furthest - distance);
        if (distance <= furthest + search->step) continue;
        furthest = distance, top = next;
        if (setback <= furthest / 2) jump = (struct jump){from, next, direction * distance};
    }
    return jump;
}

/* Chooses the largest jump, then the largest in the remaining stretches, and so on. Returns them in
 * order of time. */
static GArray *find_jumps(const struct snapshot_point *points, uint32_t count, double highest) {
    g_autofree bool *is_taken = g_new0(bool, count);
    struct search search = {points, count, least_step * highest,
                            longest_pause * (double)(points[count - 1].time_ns - points->time_ns),
                            is_taken};
    GArray *jumps = g_array_new(false, false, sizeof(struct jump));
    while (jumps->len < MOST_JUMPS) {
        struct jump best = {0};
        for (uint32_t from = 0; from + 1 < count; from++) {
            struct jump jump = follow_jump(&search, from);
            if (fabs(jump.bytes) > fabs(best.bytes)) best = jump;
        }
        if (fabs(best.bytes) <= least_jump * highest) break;
        g_array_append_val(jumps, best);
        for (uint32_t point = best.from + 1; point <= best.to; point++) is_taken[point] = true;
    }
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

/* Adds a row for each of the sites that moved most in the jump's direction. A change has an error
 * at each end, so the site's error is doubled. */
static void add_jump(struct table *table, const struct snapshot_point *points, struct jump jump,
                     const struct table *sites, guint error_column) {
    g_autofree double *shares = g_new(double, sites->rows->len + 1);
    for (guint i = 0; i < sites->rows->len; i++)
        shares[i] = change_in(sites->rows->pdata[i], jump) / jump.bytes;
    for (int place = 0; place < SITES_IN_A_JUMP && sites->rows->len; place++) {
        guint best = 0;
        for (guint i = 1; i < sites->rows->len; i++) best = shares[i] > shares[best] ? i : best;
        if (shares[best] < (place ? least_jump : least_step)) return;
        const struct row *site = sites->rows->pdata[best];
        table_add_row(table, NULL,
                      VALUES(seconds_of(points[jump.from].time_ns),
                             seconds_of(points[jump.to].time_ns), jump.bytes, change_in(site, jump),
                             2 * site->values[error_column]))
            ->source = site->source;
        shares[best] = 0;
    }
}

static struct table *jumps_add_table(struct view *view) {
    return view_add_table(view,
                          &(struct table){"jumps", "The largest jumps, and the sites behind them",
                                          .repeated = 3, .is_whole = true,
                                          .columns = {{"start_seconds", "FROM", UNIT_SECONDS},
                                                      {"end_seconds", "TO", UNIT_SECONDS},
                                                      {"jump_bytes", "JUMP", UNIT_CHANGE},
                                                      {"change_bytes", "OF IT", UNIT_CHANGE},
                                                      {"bytes_error", "±", UNIT_BYTES}}});
}

/* The steps in the rows of `sites` must be numbered from `points`. `error_column` is the column of
 * `sites` that has their error. */
static void jumps_fill(struct table *table, const struct snapshot_point *points, uint32_t count,
                       double highest, const struct table *sites, guint error_column) {
    g_autoptr(GArray) jumps = find_jumps(points, count, highest);
    for (guint i = 0; i < jumps->len; i++)
        add_jump(table, points, g_array_index(jumps, struct jump, i), sites, error_column);
}

enum { CHART_WIDTH = 56, ROW_CHART_WIDTH = 20 };

/* A rate is averaged over enough whole stretches to cover this many seconds. */
static const double least_rate_seconds = 0.008;

/* The columns of the tables of points, and of sites or tags. */
enum { TIME, LIVE, HIGHEST, RESIDENT, OUTSIDE, CALL_RATE, BYTE_RATE, FRAMES, GPU, HIGHEST_GPU };
enum { MOST_BYTES, ERROR, MOST_AT, END_BYTES, CHANGE };

/* The points that are shown. Point `first` only marks the start of the first stretch. */
struct range {
    const struct snapshot_point *points;
    uint32_t first, last;
    double start, end;
};

static struct range choose_range(const struct snapshot *snapshot, const struct filter *filter) {
    const struct snapshot_point *points = snapshot->points.at;
    uint32_t first = 0, last = (uint32_t)snapshot->points.count - 1;
    while (first < last && points[first + 1].time_ns <= filter->after_ns) first++;
    while (last > first && filter->until_ns && points[last - 1].time_ns >= filter->until_ns) last--;
    return (struct range){points, first, last, seconds_of(points[first].time_ns),
                          seconds_of(points[last].time_ns)};
}

static size_t cell_at(struct range range, double seconds, size_t width) {
    double cell = share_of(seconds - range.start, range.end - range.start) * (double)width;
    return (size_t)fmax(fmin(cell, (double)width - 1), 0);
}

/* Lists the numbers and labels of the flags from `from_ns` to `until_ns`, both included. */
static char *flags_between(const struct snapshot *snapshot, uint64_t from_ns, uint64_t until_ns) {
    GString *text = g_string_new(NULL);
    EACH(flag, snapshot->flags) {
        if (flag_time_ns(flag) < from_ns || flag_time_ns(flag) > until_ns) continue;
        const char *label = snapshot_text(snapshot, flag->label);
        g_string_append_printf(text, "%s%" PRIu64 "%s%s", text->len ? "; " : "",
                               flag_ordinal(snapshot, flag), *label ? " " : "", label);
    }
    return g_string_free(text, false);
}

/* The highest live bytes in the stretch before `point`. To agree with the peak view, the stretch
 * that has the peak shows that view's figure. Any other stretch is capped at the peak, unless one
 * of its ends is higher. */
static double highest_before(const struct snapshot *snapshot, const struct snapshot_point *point) {
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    bool has_peak = point[-1].time_ns < profile->peak_ns && profile->peak_ns <= point->time_ns;
    uint64_t highest =
        has_peak ? profile->peak_bytes : MIN(point->highest_bytes, profile->peak_bytes);
    return (double)MAX(highest, MAX(point[-1].live_bytes, point->live_bytes));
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
                                                         {"gpu_bytes", NULL, UNIT_BYTES},
                                                         {"highest_gpu_bytes", NULL, UNIT_BYTES}}});
    for (uint32_t i = range.first; i <= range.last; i++) {
        const struct snapshot_point *point = &range.points[i],
                                    *before = i > range.first ? point - 1 : point;
        const struct snapshot_point *since = before;
        while (since > range.points &&
               seconds_of(point->time_ns - since->time_ns) < least_rate_seconds)
            since--;
        double time = seconds_of(point->time_ns),
               taken = seconds_of(point->time_ns - since->time_ns);
        table_add_row(
            table,
            flags_between(view->snapshot, before->time_ns + (point != before), point->time_ns),
            VALUES(time, (double)point->live_bytes,
                   point == before ? (double)point->live_bytes
                                   : highest_before(view->snapshot, point),
                   (double)point->resident_bytes, (double)point->outside_bytes,
                   share_of((double)point->calls - (double)since->calls, taken),
                   share_of((double)point->bytes - (double)since->bytes, taken),
                   (double)point->frames, (double)point->gpu_bytes,
                   (double)MAX(point->gpu_bytes, point == before ? 0 : point->highest_gpu_bytes)));
    }
    return table;
}

/* Adds a sparkline of one column, and returns its highest value. A point's value holds for the
 * whole stretch before it. */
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
        double seconds = seconds_of(flag_time_ns(flag));
        uint64_t number = flag_ordinal(view->snapshot, flag);
        if (seconds < range.start || seconds > range.end) continue;
        marks[cell_at(range, seconds, CHART_WIDTH)] = "^123456789"[number <= 9 ? number : 0];
        table_add_row(table, g_strdup(snapshot_text(view->snapshot, flag->label)),
                      VALUES((double)number, seconds));
    }
    if (table->rows->len) add_sentence(view->charts, "%-8s %s", "flags", g_strchomp(marks));
    add_sentence(view->charts, "%-8s %-*s%*s", "", CHART_WIDTH / 2, time_text(range.start).text,
                 CHART_WIDTH / 2, time_text(range.end).text);
}

/* Steps are numbered from the first point that is shown. Step 0 sums all the changes up to that
 * point. */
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
        if (bytes < row->values[MOST_BYTES] ||
            (bytes == row->values[MOST_BYTES] && time > row->values[MOST_AT]))
            continue;
        row->values[MOST_BYTES] = bytes;
        row->values[MOST_AT] = time;
    }
    while (filled < ROW_CHART_WIDTH - 1) cells[++filled] = bytes;
    row->values[END_BYTES] = fmax(bytes, 0);
    GString *chart = g_string_new(NULL);
    add_sparkline(chart, cells, ROW_CHART_WIDTH);
    row->chart = g_string_free(chart, false);
}

/* Starts a site's highest bytes at what it held at the peak. The peak need not fall on a point, and
 * the site's figure must not be lower here than in the peak view. */
static void start_from_peak(struct row *row, struct range range,
                            const struct snapshot_profile *profile, const struct line *line) {
    double time =
        seconds_of(line->source.origin.gpu_kind ? profile->gpu_peak_ns : profile->peak_ns);
    if (time < range.start || time > range.end) return;
    row->values[MOST_BYTES] = (double)line->sum.peak_bytes;
    row->values[MOST_AT] = time;
}

/* The margin of error of a curve of the heap that reaches `bytes`. It includes `gauge_error`,
 * because a call is dated only when its thread next looks at the clock. */
static double curve_error(const struct snapshot *snapshot, double bytes) {
    return (double)snapshot_profile(snapshot)->gauge_error +
           sampled_bytes_error(snapshot, bytes, SURE_OF_HIGHEST);
}

/* `lines` is NULL for the table of tags. */
static struct table *add_series(struct view *view, struct range range, const struct lines *lines,
                                const char *key, const char *title) {
    const struct snapshot *snapshot = view->snapshot;
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    double for_merging = (double)profile->unplaced_bytes + (double)profile->merged_curve_bytes;
    struct table *table =
        view_add_table(view, &(struct table){key, title, lines ? NULL : "tag",
                                             .columns = {{"highest_bytes", "HIGHEST", UNIT_BYTES},
                                                         {"bytes_error", "±", UNIT_BYTES},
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
            if (line) start_from_peak(row, range, profile, line);
            row->values[ERROR] = (double)(line ? line->sum.curve_error : profile->curve_error);
            g_hash_table_insert(rows, (void *)owner, row);
        }
        add_step(row, range, change);
    }
    for (guint i = 0; i < table->rows->len; i++) {
        struct row *row = table->rows->pdata[i];
        follow_steps(row, range);
        if (row->source.origin.gpu_kind) continue;
        row->values[ERROR] +=
            curve_error(snapshot, row->values[MOST_BYTES]) + (lines ? for_merging : 0);
    }
    table_sort(table, MOST_BYTES);
    return table;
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
    add_chart(view, range, points, HIGHEST_GPU, "GPU");
    add_chart(view, range, points, CALL_RATE, "calls/s");
    double margin = fmax(curve_error(view->snapshot, highest),
                         (double)snapshot_profile(view->snapshot)->peak_error +
                             sampled_bytes_error(view->snapshot, highest, SURE_OF_HIGHEST));
    add_sentence(view->summary,
                 "From %s to %s, live blocks went from %s to %s%s, and were %s%s at most.",
                 time_text(range.start).text, time_text(range.end).text,
                 size_text(range.points[range.first].live_bytes).text, view_mark(view),
                 size_text(range.points[range.last].live_bytes).text, view_mark(view),
                 measured_text(amount_text(highest), margin).text);
    if (resident > 0)
        add_sentence(view->summary, "The highest RSS that was measured is %s.",
                     amount_text(resident).text);
    if (range.last > range.first + 1 && !range.points[range.last - 1].resident_bytes)
        add_sentence(view->notes,
                     "RSS was not recorded over time, since that needs the control thread.");
    view_add_total(view, "start_seconds", range.start);
    view_add_total(view, "end_seconds", range.end);
    view_add_total(view, "highest_bytes", highest);
    view_add_total(view, "bytes_error", margin);

    struct table *jumps = jumps_add_table(view);
    g_autoptr(Lines) lines = lines_new(analysis, analysis->sites, MEMORY_HEAP, weigh_by_peak);
    g_autoptr(Lines) gpu_lines = lines_new(analysis, analysis->sites, MEMORY_GPU, weigh_by_peak);
    const struct table *sites = add_series(view, range, lines, "sites", "The largest sites");
    add_series(view, range, NULL, "tags", "Tags");
    add_series(view, range, gpu_lines, "gpu_sites", "The largest sites of GPU objects");
    jumps_fill(jumps, range.points + range.first, range.last - range.first + 1, highest, sites,
               ERROR);
    add_flags_and_axis(view, range);
    view_advise(view, sites);
    view_hide_zero_errors(view);
    return view;
}
