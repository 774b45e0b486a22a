#include "report/views/comparison/leaks.h"

#include "reader/coverage.h"
#include "report/views/build.h"

/* Fewer snapshots cannot tell steady growth from a cache that fills once. */
enum { SNAPSHOTS_FOR_A_TREND = 3 };
enum { NEW_COLUMN = 3, OLD_COLUMN = 2 };

struct table *comparison_add_table(struct view *view, const char *key, const char *title,
                                   const char *heading, enum value_unit unit) {
    return view_add_table(
        view,
        &(struct table){key, title,
                        .columns = {{"change", heading, unit == UNIT_RATE ? unit : UNIT_CHANGE},
                                    {"change_error", "±", unit},
                                    {"old", "OLD", unit},
                                    {"new", "NEW", unit}}});
}

void comparison_summarise(struct view *view, const char *name, const char *key,
                          struct change change) {
    double old = change.amounts[OLD], new = change.amounts[NEW];
    add_sentence(view->summary, "%s: %s, from %s to %s.", name,
                 measured_text(change_text(new - old), change.error).text, amount_text(old).text,
                 amount_text(new).text);
    view_add_total(view, key, new - old);
}

static bool knows_lost(const struct snapshot *snapshot) {
    return snapshot->process->scan != SNAPSHOT_SCAN_NONE &&
           !(snapshot->process->traits & SNAPSHOT_INCOMPLETE);
}

/* Returns the reason why this comparison cannot show that any leak has gone, or NULL. */
static const char *find_doubt(const struct comparison *comparison) {
    const struct snapshot *old = comparison->sites[OLD]->snapshot,
                          *new = comparison->sites[NEW]->snapshot;
    if (coverage_has_level(old, 0, LEVEL_SAMPLE) || coverage_has_level(new, 0, LEVEL_SAMPLE))
        return "a run was sampled; use --track=leaks for both";
    if (was_tracked_in_part(new) && !was_tracked_in_part(old))
        return "only the old run was tracked from start to end";
    if (!comparison->has_profiles) return "no profile shows what the new run has done";
    if ((snapshot_profile(new)->traits & SNAPSHOT_COUNTS_DROPPED) || comparison->doubt)
        return comparison->doubt ?: "some calls of the new run could not be counted";
    return NULL;
}

/* For a function that lost blocks in the old run, and loses none in the new. Returns NULL if its
 * leak has gone, and otherwise the reason for doubt. The leak has gone if the function has a name,
 * holds no more than it held before, has had some blocks freed, and was called often enough to lose
 * a block at the old rate. */
static const char *doubt_lost(const struct function *function) {
    const double *old = function->amounts[OLD].of, *new = function->amounts[NEW].of;
    if (function->is_unnamed) return "code with no names cannot be matched";
    if (new[MADE] <= 0) return "it allocates nothing now: removed, renamed or never reached";
    if (new[LIVE] > old[LIVE] - old[LOST])
        return "it holds more now, so the leaked blocks may be held instead of lost";
    if (new[MADE] <= new[LIVE_BLOCKS]) return "the new run has freed none of its blocks";
    if (new[MADE] * old[LOST_BLOCKS] < old[MADE])
        return "the new run called it too seldom to lose a block at the old rate";
    return NULL;
}

static void add_row(struct table *table, struct source source, const double amounts[SIDES],
                    double error, const char *remark) {
    struct row *row = table_add_row(
        table, NULL, VALUES(amounts[NEW] - amounts[OLD], error, amounts[OLD], amounts[NEW]));
    row->source = source;
    row->remark = g_strdup(remark);
}

static void compare_lost(struct view *view, const struct comparison *comparison,
                         const char *doubt) {
    struct change change = change_of_total(comparison->runs, LOST);
    bool is_approximate = false;
    for (enum side side = OLD; side < SIDES; side++)
        is_approximate |= comparison->runs[side].snapshot->process->scan != SNAPSHOT_SCAN_EXACT;
    comparison_summarise(view, is_approximate ? "Lost (approximate)" : "Lost", "lost_change",
                         change);
    view_add_total(view, "lost_error", change.error);
    struct table *gone = comparison_add_table(view, "gone", "Leaks that have gone: lost bytes",
                                              "CHANGE", UNIT_BYTES);
    struct table *lost =
        comparison_add_table(view, "lost", "Lost in the new run", "CHANGE", UNIT_BYTES);
    struct table *unproven = comparison_add_table(
        view, "unproven", "Lost only in the old run, but not shown to be fixed", "CHANGE",
        UNIT_BYTES);
    for (guint i = 0; i < comparison->functions->len; i++) {
        const struct function *function = comparison->functions->pdata[i];
        double amounts[SIDES], error = 0;
        for (enum side side = OLD; side < SIDES; side++) {
            amounts[side] = function->amounts[side].of[LOST];
            error += measures_error(&comparison->runs[side], &function->amounts[side], LOST,
                                    SURE_OF_ONE);
        }
        if (amounts[OLD] + amounts[NEW] <= 0) continue;
        const char *remark = amounts[NEW] > 0 ? NULL : doubt ?: doubt_lost(function);
        add_row(amounts[NEW] > 0 ? lost
                : remark         ? unproven
                                 : gone,
                function_losing_line(function, amounts[NEW] > 0 ? NEW : OLD), amounts, error,
                remark);
    }
    table_sort(gone, OLD_COLUMN);
    table_sort(lost, NEW_COLUMN);
    table_sort(unproven, OLD_COLUMN);
    if (gone->rows->len + lost->rows->len + unproven->rows->len == 0) return;
    add_sentence(view->summary,
                 "Leaks, by function: %u gone, %u in the new run, %u not shown to be fixed.",
                 gone->rows->len, lost->rows->len, unproven->rows->len);
}

/* For a function that grew at every snapshot of the old run, but not of the new. Returns NULL if
 * its growth has stopped, and otherwise the reason for doubt. The first cycle may still fill a
 * cache, so the function may end as high as at its first or second snapshot. It must also have been
 * called as often as in one old cycle, and hold no more than at the old run's second snapshot. */
static const char *doubt_growth(const struct function *function, guint old_steps) {
    const struct course *course = &function->courses[NEW];
    if (function->is_unnamed) return "code with no names cannot be matched";
    if (course->last > MAX(course->first, course->second)) return "it grows at some snapshots";
    double made = function->amounts[NEW].of[MADE] - course->first_made;
    if (made <= 0) return "it allocates nothing now: removed, renamed or never reached";
    if (made * old_steps < function->amounts[OLD].of[MADE] - function->courses[OLD].first_made)
        return "the new run called it less in all than the old run did in one cycle";
    if (course->last > function->courses[OLD].second)
        return "it holds more than the old run did early on, so it may have grown sooner";
    return NULL;
}

static void compare_trends(struct view *view, const struct comparison *comparison,
                           const char *doubt) {
    struct table *stopped = comparison_add_table(
        view, "stopped", "Growth that has stopped: bytes from one snapshot to the next", "CHANGE",
        UNIT_CHANGE);
    struct table *growing = comparison_add_table(
        view, "growing", "Growth that goes on, or may: bytes from one snapshot to the next",
        "CHANGE", UNIT_CHANGE);
    for (guint i = 0; i < comparison->functions->len; i++) {
        const struct function *function = comparison->functions->pdata[i];
        double steps[SIDES];
        bool is_steady[SIDES];
        for (enum side side = OLD; side < SIDES; side++) {
            const struct course *course = &function->courses[side];
            steps[side] = (course->last - course->first) / (comparison->counts[side] - 1);
            is_steady[side] = course->rises == comparison->counts[side] - 1;
        }
        if (!is_steady[OLD] && !is_steady[NEW]) continue;
        guint old_steps = comparison->counts[OLD] - 1;
        const char *remark = is_steady[NEW] ? NULL : doubt ?: doubt_growth(function, old_steps);
        add_row(
            is_steady[NEW] || remark ? growing : stopped,
            function_grown_line(function, steps[NEW] > 0 && (is_steady[NEW] || remark) ? NEW : OLD),
            steps, 0, remark);
    }
    table_sort(stopped, OLD_COLUMN);
    table_sort(growing, NEW_COLUMN);
    if (stopped->rows->len + growing->rows->len == 0) return;
    add_sentence(
        view->summary,
        "Steady growth, by function: %u stopped, %u going on or not shown to have stopped.",
        stopped->rows->len, growing->rows->len);
}

void leaks_compare(struct view *view, const struct comparison *comparison) {
    const char *doubt = find_doubt(comparison);
    const guint *counts = comparison->counts;
    const struct snapshot *old = comparison->sites[OLD]->snapshot,
                          *new = comparison->sites[NEW]->snapshot;
    if (knows_lost(old) && knows_lost(new))
        compare_lost(view, comparison, doubt);
    else
        add_sentence(view->summary, "Lost: cannot tell, because %s has no complete scan.",
                     (knows_lost(old) ? new : old)->path);
    if (counts[OLD] + counts[NEW] == SIDES) return;
    add_sentence(view->notes, "Totals are of each run's last snapshot: the old has %u, the new %u.",
                 counts[OLD], counts[NEW]);
    if (MIN(counts[OLD], counts[NEW]) >= SNAPSHOTS_FOR_A_TREND && !view->is_estimated)
        compare_trends(view, comparison, doubt);
    else
        add_sentence(view->notes,
                     "To compare growth, each run needs %d snapshots or more, and no sampling.",
                     SNAPSHOTS_FOR_A_TREND);
}
