/* Orders the rows so that the likeliest leaks come first:
 *
 * 1. Rows that grow in every cycle, and rows with lost blocks that are newer than the baseline, by
 *    the bytes gained or lost.
 * 2. Rows with older lost blocks, and a graphics driver's rows that grow in every cycle.
 * 3. The trends rising, once and varying, in that order, each by the bytes gained.
 * 4. The trends replaced and steady, in that order, each by size. With one snapshot there are no
 *    trends, and the rows with no lost blocks are by size.
 * 5. A driver's other rows, by size.
 * 6. What system libraries made for themselves, with the lost rows first.
 *
 * Rows that are folded into others come after all of these. */
#include "report/analysis.h"

struct severity {
    int tier;        /* lower is worse */
    uint64_t weight; /* higher is worse */
};

enum { LAST_TIER = TREND_UNKNOWN + 2 };

static struct severity severity_of(const struct analysis *analysis, const struct group *group) {
    const struct group *whole = group_whole(group);
    if (group_is_apart(analysis, group))
        return whole->lost.blocks ? (struct severity){LAST_TIER + 1, whole->lost.bytes}
                                  : (struct severity){LAST_TIER + 2, whole->live.bytes};
    uint64_t growth =
        whole->trend <= TREND_VARYING ? (uint64_t)MAX(group_growth(analysis, whole), 0) : 0;
    uint64_t leaked = MAX(whole->trend == TREND_GROWING ? growth : 0, whole->newly_lost_bytes);
    /* A driver's memory mostly follows from the game's objects, which have groups of their own. */
    if (group->origin.is_driver)
        return group->trend == TREND_GROWING ? (struct severity){1, growth}
                                             : (struct severity){LAST_TIER, whole->live.bytes};
    if (leaked || whole->trend == TREND_GROWING) return (struct severity){0, leaked};
    if (whole->lost.blocks) return (struct severity){1, whole->lost.bytes};
    return (struct severity){1 + (int)whole->trend, growth ? growth : whole->live.bytes};
}

static int worst_first(const void *left, const void *right, void *analysis) {
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    struct severity of_a = severity_of(analysis, a), of_b = severity_of(analysis, b);
    if (!a->folded_into != !b->folded_into) return a->folded_into ? 1 : -1;
    if (of_a.tier != of_b.tier) return of_a.tier - of_b.tier;
    if (of_a.weight != of_b.weight) return of_a.weight < of_b.weight ? 1 : -1;
    return (a->key.stack > b->key.stack) - (a->key.stack < b->key.stack);
}

static int largest_first(const void *left, const void *right) {
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    return (a->live.bytes < b->live.bytes) - (a->live.bytes > b->live.bytes);
}

static void sum_parts(struct analysis *analysis) {
    for (guint i = 0; i < analysis->ranked->len; i++) {
        struct group *group = analysis->ranked->pdata[i], *head = group->folded_into;
        if (head && !head->parts) head->parts = g_ptr_array_new();
        if (head) g_ptr_array_add(head->parts, group);
    }
    for (guint i = 0; i < analysis->ranked->len; i++) {
        struct group *head = analysis->ranked->pdata[i];
        if (!head->parts) continue;
        g_ptr_array_sort(head->parts, largest_first);
        g_ptr_array_insert(head->parts, 0, head);
        head->with_parts = groups_sum(analysis, head->parts);
        g_ptr_array_remove_index(head->parts, 0);
    }
}

/* Builds the rows again, starting with the stacks that are not parts of another leak. The parts are
 * then merged separately for each owner, so a line that makes parts for several leaks gets a row
 * under each. */
static void fold_rows(struct analysis *analysis, struct group **group_of) {
    const GPtrArray *stacks = analysis->by_stack;
    g_autofree struct group **heads = g_new(struct group *, stacks->len + 1);
    find_heads(analysis, group_of, heads);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < stacks->len; i++)
        if (!heads[i]) g_ptr_array_add(chosen, stacks->pdata[i]);
    g_ptr_array_extend(chosen, analysis->emptied, NULL, NULL);
    g_ptr_array_set_size(analysis->ranked, 0);
    merge_into_rows(analysis, chosen, analysis->ranked);

    g_ptr_array_set_size(chosen, 0);
    for (guint i = 0; i < stacks->len; i++) {
        if (!heads[i]) continue;
        ((struct group *)stacks->pdata[i])->folded_into = heads[i]->row;
        g_ptr_array_add(chosen, stacks->pdata[i]);
    }
    merge_into_rows(analysis, chosen, analysis->ranked);
    sum_parts(analysis);
}

static void sum_rows_apart(struct analysis *analysis) {
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_ptr_array_add(rows, group_new(analysis)); /* groups_sum needs at least one member */
    for (guint i = 0; i < analysis->ranked->len; i++)
        if (group_is_apart(analysis, analysis->ranked->pdata[i]))
            g_ptr_array_add(rows, analysis->ranked->pdata[i]);
    analysis->apart = groups_sum(analysis, rows);
}

void rank_groups(struct analysis *analysis, struct group **group_of) {
    for (guint i = 0; i < analysis->by_stack->len; i++)
        find_trend(analysis, analysis->by_stack->pdata[i]);
    g_ptr_array_sort_with_data(analysis->by_stack, worst_first, analysis);

    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    g_ptr_array_extend(stacks, analysis->by_stack, NULL, NULL);
    g_ptr_array_extend(stacks, analysis->emptied, NULL, NULL);
    tell_callers_apart(stacks);
    merge_into_rows(analysis, stacks, analysis->ranked = g_ptr_array_new());
    if (analysis->folds) fold_rows(analysis, group_of);
    sum_rows_apart(analysis);

    g_ptr_array_sort_with_data(analysis->ranked, worst_first, analysis);
    for (guint i = 0; i < analysis->ranked->len; i++)
        ((struct group *)analysis->ranked->pdata[i])->rank = i;
}
