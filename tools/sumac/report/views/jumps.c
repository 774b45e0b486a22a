#include "report/views/jumps.h"

#include "report/views/build.h"

#include <math.h>

enum { MOST_JUMPS = 8, SITES_IN_A_JUMP = 3 };

/* Shares of the highest bytes: a smaller move is no progress, and a smaller jump is not listed. */
static const double least_step = 0.002, least_jump = 0.03;

/* A jump never stalls for this share of the whole time, and never goes back by half of its size. So
 * a load is one jump, however it stutters and whatever scratch memory it uses. */
static const double longest_pause = 0.1;

/* From one point to another. */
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
    bool *is_taken; /* for the stretch before each point */
};

/* The largest jump that begins with the stretch after `from`. */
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

/* The largest is chosen first, and then the largest in what is left. */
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

/* Adds a row for each of the sites that moved most in the jump's direction. A change has the error
 * of both its ends. */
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

struct table *jumps_add_table(struct view *view) {
    return view_add_table(view,
                          &(struct table){"jumps", "The largest jumps, and the sites behind them",
                                          .repeated = 3, .is_whole = true,
                                          .columns = {{"start_seconds", "FROM", UNIT_SECONDS},
                                                      {"end_seconds", "TO", UNIT_SECONDS},
                                                      {"jump_bytes", "JUMP", UNIT_CHANGE},
                                                      {"change_bytes", "OF IT", UNIT_CHANGE},
                                                      {"bytes_error", "±", UNIT_BYTES}}});
}

void jumps_fill(struct table *table, const struct snapshot_point *points, uint32_t count,
                double highest, const struct table *sites, guint error_column) {
    g_autoptr(GArray) jumps = find_jumps(points, count, highest);
    for (guint i = 0; i < jumps->len; i++)
        add_jump(table, points, g_array_index(jumps, struct jump, i), sites, error_column);
}
