#include "report/views/jumps.h"

#include "report/views/build.h"

#include <math.h>

enum { MOST_JUMPS = 8, SITES_IN_A_JUMP = 3 };

/* Shares of the highest bytes: a smaller move is no progress, and a smaller jump is not listed. */
static const double least_step = 0.002, least_jump = 0.03;

/* A jump ends when it has made no progress for this share of the whole time, or has gone half of
 * the way back. So a load is one jump, however it stutters and whatever scratch memory it uses. */
static const double longest_pause = 0.1;

/* From one point to another. */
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

static double rise(const struct snapshot_point *points, uint32_t from, uint32_t to) {
    return (double)points[to].live_bytes - (double)points[from].live_bytes;
}

/* The jump that begins with the stretch after `from`. */
static struct jump follow_jump(const struct snapshot_point *points, uint32_t count, uint32_t from,
                               double step) {
    double patience = longest_pause * (double)(points[count - 1].time_ns - points->time_ns);
    struct jump jump = {from, from + 1, rise(points, from, from + 1)};
    for (uint32_t next = jump.to + 1; next < count; next++) {
        double progress = rise(points, jump.to, next) * copysign(1, jump.bytes);
        if ((double)(points[next - 1].time_ns - points[jump.to].time_ns) > patience ||
            progress < -fabs(jump.bytes) / 2)
            break;
        if (progress > step) jump = (struct jump){from, next, rise(points, from, next)};
    }
    return jump;
}

static GArray *find_jumps(const struct snapshot_point *points, uint32_t count, double highest) {
    GArray *jumps = g_array_new(false, false, sizeof(struct jump));
    for (uint32_t from = 0; from + 1 < count;) {
        if (points[from + 1].live_bytes == points[from].live_bytes) {
            from++;
            continue;
        }
        struct jump jump = follow_jump(points, count, from, least_step * highest);
        if (fabs(jump.bytes) > least_jump * highest) g_array_append_val(jumps, jump);
        from = jump.to;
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
