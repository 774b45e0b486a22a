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

static struct severity severity_of(const struct analysis *analysis, const struct group *group) {
    uint64_t growth = group->trend <= TREND_VARYING ? (uint64_t)group_growth(analysis, group) : 0;
    uint64_t leaked = MAX(group->trend == TREND_GROWING ? growth : 0, group->newly_lost_bytes);
    if (leaked || group->trend == TREND_GROWING)
        return (struct severity){0, leaked + group->others_weight};
    if (group->lost.blocks) return (struct severity){1, group->lost.bytes};
    return (struct severity){1 + (int)group->trend, growth ? growth : group->live.bytes};
}

static int worst_first(const void *left, const void *right, void *analysis) {
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    struct severity of_a = severity_of(analysis, a), of_b = severity_of(analysis, b);
    if (of_a.tier != of_b.tier) return of_a.tier - of_b.tier;
    if (of_a.weight != of_b.weight) return of_a.weight < of_b.weight ? 1 : -1;
    return (a->key.stack > b->key.stack) - (a->key.stack < b->key.stack);
}

/* The result takes its stack, holders and example from the first member, which is the worst. */
static struct group *merge(struct analysis *analysis, const GPtrArray *members) {
    struct group *merged = group_new(analysis);
    *merged = *(struct group *)members->pdata[0];
    merged->stacks = members->len;
    merged->live = merged->lost = merged->held = (struct tally){0};
    merged->newly_lost_bytes = 0;
    merged->new_variance = 0;
    for (guint i = 0; i < members->len; i++) {
        const struct group *member = members->pdata[i];
        tally_add(&merged->live, member->live);
        tally_add(&merged->lost, member->lost);
        tally_add(&merged->held, member->held);
        merged->newly_lost_bytes += member->newly_lost_bytes;
        merged->new_variance += member->new_variance;
        merged->newest = MAX(merged->newest, member->newest);
        for (guint at = 0; at < analysis->snapshots->len; at++)
            tally_add(&merged->history[at], member->history[at]);
    }
    return merged;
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

static void rank_line(struct analysis *analysis, const GPtrArray *members, const GPtrArray *emptied,
                      bool by_line) {
    struct group *merged = members->len > 1 || emptied ? merge(analysis, members) : NULL;
    if (merged) {
        for (guint i = 0; emptied && i < emptied->len; i++)
            for (guint at = 0; at < analysis->snapshots->len; at++)
                tally_add(&merged->history[at], ((struct group *)emptied->pdata[i])->history[at]);
        find_trend(analysis, merged);
    }
    bool changes_trend = merged && (merged->trend == TREND_GROWING ||
                                    (merged->trend == TREND_REPLACED && members->len == 1));
    if (merged && (by_line || changes_trend))
        g_ptr_array_add(analysis->ranked, merged);
    else
        g_ptr_array_extend(analysis->ranked, (GPtrArray *)members, NULL, NULL);
}

/* A leak that is spread over many stacks of one line is ranked by their sum. Only the worst stack
 * gets that weight, because the line may be a wrapper with unrelated callers. */
static void weigh_lines(struct analysis *analysis) {
    g_autoptr(GHashTable) worst_of_line = g_hash_table_new(group_line_hash, group_line_equal);
    for (guint i = 0; i < analysis->ranked->len; i++) {
        struct group *group = analysis->ranked->pdata[i];
        struct severity severity = severity_of(analysis, group);
        if (severity.tier) break;
        struct group *worst = g_hash_table_lookup(worst_of_line, group);
        if (worst)
            worst->others_weight += severity.weight;
        else
            g_hash_table_add(worst_of_line, group);
    }
}

/* A line that leaks in every cycle may be reached by a different stack each time, as in a recursive
 * loader. So a line's groups that grew in only some cycles are also judged together. */
void rank_groups(struct analysis *analysis, bool by_line) {
    for (guint i = 0; i < analysis->by_stack->len; i++)
        find_trend(analysis, analysis->by_stack->pdata[i]);
    g_ptr_array_sort_with_data(analysis->by_stack, worst_first, analysis);

    analysis->ranked = g_ptr_array_new();
    g_autoptr(GHashTable) emptied = emptied_by_line(analysis);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(group_line_hash, group_line_equal, NULL,
                                                        (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < analysis->by_stack->len; i++) {
        struct group *group = analysis->by_stack->pdata[i];
        if (by_line || group->trend == TREND_RISING || group->trend == TREND_ONCE)
            add_to_line(lines, group);
        else
            g_ptr_array_add(analysis->ranked, group);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, lines);
    for (void *first, *members; g_hash_table_iter_next(&each, &first, &members);)
        rank_line(analysis, members, g_hash_table_lookup(emptied, first), by_line);
    g_ptr_array_sort_with_data(analysis->ranked, worst_first, analysis);
    weigh_lines(analysis);
    g_ptr_array_sort_with_data(analysis->ranked, worst_first, analysis);
}
