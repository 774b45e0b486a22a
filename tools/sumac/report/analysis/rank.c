/* Orders groups so that the likeliest leaks come first. docs/report.md describes the order. */
#include "report/analysis.h"

/* Blocks of zero bytes still use memory, so for them the count is compared. */
static bool grew(struct tally before, struct tally after) {
    return after.bytes > before.bytes || (!after.bytes && after.blocks > before.blocks);
}

static enum trend trend_of_growth(const struct analysis *analysis, struct group *group) {
    guint cycles = analysis_cycles(analysis), falls = 0;
    struct tally high = group->history[0];
    group->rises = 0;
    for (guint i = 1; i <= cycles; i++) {
        falls += grew(group->history[i], group->history[i - 1]);
        if (!grew(high, group->history[i])) continue;
        high = group->history[i];
        group->rises++;
    }
    if (group->rises <= falls ||
        (uint64_t)group_growth(analysis, group) < group_growth_error(analysis, group))
        return TREND_VARYING;
    if (group->rises == 1) return TREND_ONCE;
    return group->rises == cycles ? TREND_GROWING : TREND_RISING;
}

static void find_trend(const struct analysis *analysis, struct group *group) {
    guint cycles = analysis_cycles(analysis);
    if (!cycles)
        group->trend = TREND_UNKNOWN;
    else if (grew(group->history[0], group->history[cycles]))
        group->trend = trend_of_growth(analysis, group);
    else if (analysis->one_run && group->newest > analysis->baseline)
        group->trend = TREND_REPLACED;
    else
        group->trend = TREND_STEADY;
}

struct severity {
    int tier;        /* lower is worse */
    uint64_t weight; /* higher is worse */
};

enum { LAST_TIER = TREND_UNKNOWN + 2 };

static struct severity severity_of(const struct analysis *analysis, const struct group *group) {
    const struct group *whole = group_whole(group);
    uint64_t growth =
        group->trend <= TREND_VARYING ? (uint64_t)MAX(group_growth(analysis, whole), 0) : 0;
    uint64_t leaked = MAX(group->trend == TREND_GROWING ? growth : 0, whole->newly_lost_bytes);
    /* A driver's memory mostly follows from the game's objects, which have groups of their own. */
    if (group->origin.is_driver)
        return group->trend == TREND_GROWING ? (struct severity){1, growth}
                                             : (struct severity){LAST_TIER, whole->live.bytes};
    if (leaked || group->trend == TREND_GROWING)
        return (struct severity){0, leaked + group->others_weight};
    if (whole->lost.blocks) return (struct severity){1, whole->lost.bytes};
    return (struct severity){1 + (int)group->trend, growth ? growth : whole->live.bytes};
}

static int worst_first(const void *left, const void *right, void *analysis) {
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    struct severity of_a = severity_of(analysis, a), of_b = severity_of(analysis, b);
    if (!a->folded_into != !b->folded_into) return a->folded_into ? 1 : -1;
    if (of_a.tier != of_b.tier) return of_a.tier - of_b.tier;
    if (of_a.weight != of_b.weight) return of_a.weight < of_b.weight ? 1 : -1;
    return (a->key.stack > b->key.stack) - (a->key.stack < b->key.stack);
}

static void add_to_line(GHashTable *lines, struct group *group) {
    GPtrArray *members = g_hash_table_lookup(lines, group);
    if (!members) g_hash_table_insert(lines, group, members = g_ptr_array_new());
    g_ptr_array_add(members, group);
}

/* Collects the groups that have no blocks in the last snapshot. They count in their line's history;
 * otherwise a menu that is reloaded from a different caller each time would seem to grow. */
static GHashTable *emptied_by_line(struct analysis *analysis) {
    GHashTable *lines = g_hash_table_new_full(group_line_hash, group_line_equal, NULL,
                                              (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < analysis->owned->len; i++) {
        struct group *group = analysis->owned->pdata[i];
        if (!group_is_emptied(group)) continue;
        group->origin = site_origin(group->last_seen_in, group->site);
        add_to_line(lines, group);
    }
    return lines;
}

/* One mapping serves whatever happened to need memory then, so its callers say little. */
static bool is_one_for_its_line(const struct analysis *analysis, const struct group *group) {
    return analysis->by_line || group->origin.is_driver || group->key.memory == MEMORY_MAPPED;
}

/* A merged group takes its stack, holders and example from the first member, which is the worst. */
static void rank_line(struct analysis *analysis, const GPtrArray *members,
                      const GPtrArray *emptied) {
    struct group *merged = members->len > 1 || emptied ? groups_sum(analysis, members) : NULL;
    if (merged) {
        merged->stacks = members->len;
        for (guint i = 0; emptied && i < emptied->len; i++)
            for (guint at = 0; at < analysis->snapshots->len; at++)
                tally_add(&merged->history[at], ((struct group *)emptied->pdata[i])->history[at]);
        find_trend(analysis, merged);
    }
    bool changes_trend = merged && (merged->trend == TREND_GROWING ||
                                    (merged->trend == TREND_REPLACED && members->len == 1));
    if (!merged || !(changes_trend || is_one_for_its_line(analysis, merged))) {
        g_ptr_array_extend(analysis->ranked, (GPtrArray *)members, NULL, NULL);
        return;
    }
    g_ptr_array_add(analysis->ranked, merged);
    for (guint i = 0; i < members->len; i++)
        ((struct group *)members->pdata[i])->merged_into = merged;
}

static void sort_ranked(struct analysis *analysis) {
    g_ptr_array_sort_with_data(analysis->ranked, worst_first, analysis);
    for (guint i = 0; i < analysis->ranked->len; i++)
        ((struct group *)analysis->ranked->pdata[i])->rank = i;
}

/* A leak that is spread over many stacks of one line is ranked by their sum. Only the worst stack
 * gets that weight, because the line may be a wrapper with unrelated callers. */
static void weigh_lines(struct analysis *analysis) {
    g_autoptr(GHashTable) worst_of_line = g_hash_table_new(group_line_hash, group_line_equal);
    for (guint i = 0; i < analysis->ranked->len; i++) {
        struct group *group = analysis->ranked->pdata[i];
        struct severity severity = severity_of(analysis, group);
        if (severity.tier || group->folded_into) break;
        struct group *worst = g_hash_table_lookup(worst_of_line, group);
        if (worst)
            worst->others_weight += severity.weight;
        else
            g_hash_table_add(worst_of_line, group);
    }
}

/* A line that leaks in every cycle may be reached by a different stack each time, as in a recursive
 * loader. So a line's groups that grew in only some cycles are also judged together. */
void rank_groups(struct analysis *analysis, struct group **group_of) {
    for (guint i = 0; i < analysis->by_stack->len; i++)
        find_trend(analysis, analysis->by_stack->pdata[i]);
    g_ptr_array_sort_with_data(analysis->by_stack, worst_first, analysis);

    analysis->ranked = g_ptr_array_new();
    g_autoptr(GHashTable) emptied = emptied_by_line(analysis);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(group_line_hash, group_line_equal, NULL,
                                                        (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < analysis->by_stack->len; i++) {
        struct group *group = analysis->by_stack->pdata[i];
        if (is_one_for_its_line(analysis, group) || group->trend == TREND_RISING ||
            group->trend == TREND_ONCE)
            add_to_line(lines, group);
        else
            g_ptr_array_add(analysis->ranked, group);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, lines);
    for (void *first, *members; g_hash_table_iter_next(&each, &first, &members);)
        rank_line(analysis, members, g_hash_table_lookup(emptied, first));
    sort_ranked(analysis);
    if (analysis->folds) {
        fold_groups(analysis, group_of);
        sort_ranked(analysis);
    }
    weigh_lines(analysis);
    sort_ranked(analysis);
}
