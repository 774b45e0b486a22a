/* Creates groups, and computes their sites, growth and trends. */
#include "report/analysis.h"

struct group *group_new(struct analysis *analysis) {
    struct group *group =
        g_malloc0(sizeof(struct group) + analysis->snapshots->len * sizeof(struct tally));
    group->stacks = 1;
    group->index = analysis->owned->len;
    group->least_size = UINT64_MAX;
    group->chain_end = group->named_block = SNAPSHOT_NONE;
    g_ptr_array_add(analysis->owned, group);
    return group;
}

struct group *groups_sum(struct analysis *analysis, const GPtrArray *members) {
    struct group *sum = group_new(analysis);
    *sum = *(struct group *)members->pdata[0];
    sum->index = analysis->owned->len - 1;
    sum->live = sum->lost = sum->held = (struct tally){0};
    sum->newly_lost_bytes = 0;
    sum->new_variance = 0;
    for (guint i = 0; i < members->len; i++) {
        const struct group *member = members->pdata[i];
        tally_add(&sum->live, member->live);
        tally_add(&sum->lost, member->lost);
        tally_add(&sum->held, member->held);
        sum->newly_lost_bytes += member->newly_lost_bytes;
        sum->new_variance += member->new_variance;
        sum->newest = MAX(sum->newest, member->newest);
        for (guint at = 0; at < analysis->snapshots->len; at++)
            tally_add(&sum->history[at], member->history[at]);
    }
    find_trend(analysis, sum);
    return sum;
}

void analysis_clear(struct analysis *analysis) {
    g_free(analysis->positions);
    g_free(analysis->root_names);
    g_clear_pointer(&analysis->root_edges, g_hash_table_unref);
    g_free(analysis->ways);
    g_free(analysis->objects);
    g_clear_pointer(&analysis->typing, typing_free);
    for (guint i = 0; i < analysis->ranked->len; i++) {
        struct group *row = analysis->ranked->pdata[i];
        g_clear_pointer(&row->parts, g_ptr_array_unref);
        g_clear_pointer(&row->heaps, g_ptr_array_unref);
        g_clear_pointer(&row->others, g_array_unref);
    }
    g_ptr_array_unref(analysis->ranked);
    g_ptr_array_unref(analysis->by_stack);
    g_ptr_array_unref(analysis->emptied);
    g_ptr_array_unref(analysis->owned);
    g_free(analysis->origins);
}

struct origin analysis_origin(const struct analysis *analysis, uint32_t site) {
    struct origin *origin = &analysis->origins[site_slot(analysis->snapshot, site)];
    if (!origin->frame && !origin->file) *origin = site_origin(analysis->sites, site);
    return *origin;
}

int64_t group_growth(const struct analysis *analysis, const struct group *group) {
    return (int64_t)(group->history[analysis_cycles(analysis)].bytes - group->history[0].bytes);
}

int64_t group_growth_per_cycle(const struct analysis *analysis, const struct group *group) {
    guint cycles = analysis_cycles(analysis);
    return cycles ? group_growth(analysis, group) / (int64_t)cycles : 0;
}

/* A sample that is in both the first and the last snapshot cancels out. Only the samples that have
 * come or gone add variance. */
double group_growth_variance(const struct analysis *analysis, const struct group *group) {
    double stayed = group->history[analysis_cycles(analysis)].variance - group->new_variance;
    return group->new_variance + MAX(group->history[0].variance - stayed, 0);
}

double group_variance_per_cycle(const struct analysis *analysis, const struct group *group) {
    double cycles = analysis_cycles(analysis);
    return cycles > 0 ? group_growth_variance(analysis, group) / (cycles * cycles) : 0;
}

struct tally analysis_growing_per_cycle(const struct analysis *analysis, enum memory memory) {
    struct tally growing = {0};
    for (guint i = 0; i < analysis->ranked->len; i++) {
        const struct group *group = group_whole(analysis->ranked->pdata[i]);
        if (group->trend == TREND_GROWING && group->key.memory == memory && !group->folded_into)
            tally_add(&growing, (struct tally){0, (uint64_t)group_growth_per_cycle(analysis, group),
                                               group_variance_per_cycle(analysis, group), 0});
    }
    return growing;
}

struct tally analysis_lost(const struct analysis *analysis) {
    struct tally all = analysis->total->lost, apart = analysis->apart->lost;
    return (struct tally){all.blocks - apart.blocks, all.bytes - apart.bytes,
                          MAX(all.variance - apart.variance, 0),
                          MAX(all.blocks_variance - apart.blocks_variance, 0)};
}

static enum trend trend_of_growth(const struct analysis *analysis, struct group *group) {
    guint cycles = analysis_cycles(analysis), falls = 0;
    struct tally high = group->history[0];
    group->rises = 0;
    for (guint i = 1; i <= cycles; i++) {
        falls += tally_grew(group->history[i], group->history[i - 1]);
        if (!tally_grew(high, group->history[i])) continue;
        high = group->history[i];
        group->rises++;
    }
    if (group->rises <= falls || (uint64_t)group_growth(analysis, group) <
                                     margin_of_error(group_growth_variance(analysis, group)))
        return TREND_VARYING;
    if (group->rises == 1) return TREND_ONCE;
    return group->rises == cycles ? TREND_GROWING : TREND_RISING;
}

void find_trend(const struct analysis *analysis, struct group *group) {
    guint cycles = analysis_cycles(analysis);
    if (!cycles)
        group->trend = TREND_UNKNOWN;
    else if (tally_grew(group->history[0], group->history[cycles]))
        group->trend = trend_of_growth(analysis, group);
    else if (analysis->one_run && group->newest > analysis->baseline)
        group->trend = TREND_REPLACED;
    else
        group->trend = TREND_STEADY;
}
