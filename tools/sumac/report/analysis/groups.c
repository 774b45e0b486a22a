/* Creates groups, and computes their sites, classes and growth. */
#include "report/analysis.h"

struct group *group_new(struct analysis *analysis) {
    struct group *group =
        g_malloc0(sizeof(struct group) + analysis->snapshots->len * sizeof(struct tally));
    group->stacks = 1;
    group->chain_end = SNAPSHOT_NONE;
    g_ptr_array_add(analysis->owned, group);
    return group;
}

struct group *groups_sum(struct analysis *analysis, const GPtrArray *members) {
    struct group *sum = group_new(analysis);
    *sum = *(struct group *)members->pdata[0];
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
    return sum;
}

void analysis_clear(struct analysis *analysis) {
    g_free(analysis->positions);
    g_free(analysis->root_names);
    for (guint i = 0; i < analysis->ranked->len; i++)
        g_clear_pointer(&((struct group *)analysis->ranked->pdata[i])->parts, g_ptr_array_unref);
    g_ptr_array_unref(analysis->ranked);
    g_ptr_array_unref(analysis->by_stack);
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

/* A sample that is in both snapshots cancels out. Those that have come or gone do not. */
uint64_t group_growth_error(const struct analysis *analysis, const struct group *group) {
    double stayed = group->history[analysis_cycles(analysis)].variance - group->new_variance;
    return margin_of_error(group->new_variance + MAX(group->history[0].variance - stayed, 0));
}

uint64_t analysis_growing_per_cycle(const struct analysis *analysis, enum memory memory) {
    uint64_t bytes = 0;
    for (guint i = 0; i < analysis->ranked->len; i++) {
        const struct group *group = analysis->ranked->pdata[i];
        if (group->trend == TREND_GROWING && group->key.memory == memory)
            bytes += (uint64_t)group_growth_per_cycle(analysis, group);
    }
    return bytes;
}

/* The group's interned file name, or its frame if the code has no debug information. A driver's
 * lines are nothing to the game, so each of its modules counts as one. */
static const void *line_key(const struct group *group) {
    if (group->origin.is_driver) return group->origin.frame->address.module;
    if (group->key.macro_file) return group->key.macro_file;
    return group->origin.file ? (const void *)group->origin.file : group->origin.frame;
}

guint group_line_hash(const void *pointer) {
    const struct group *group = pointer;
    return g_direct_hash(line_key(group)) + (group->origin.is_driver ? 0 : group->origin.line);
}

gboolean group_line_equal(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return line_key(a) == line_key(b) && a->key.tag == b->key.tag &&
           a->key.memory == b->key.memory && a->key.gpu_kind == b->key.gpu_kind &&
           (a->origin.is_driver ||
            (a->origin.line == b->origin.line && a->key.resized == b->key.resized));
}
