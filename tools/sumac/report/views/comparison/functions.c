#include "report/views/comparison/functions.h"

static double weight_of(const struct amounts *amounts) {
    double weight = 0;
    for (enum measure measure = 0; measure < LOST; measure++) weight += amounts->of[measure];
    return weight;
}

static void offer(struct heaviest *heaviest, struct source source, double weight) {
    if (weight > heaviest->weight) *heaviest = (struct heaviest){source, weight};
}

static void match_sites(struct comparison *comparison, enum side side, const struct sites *sites,
                        GHashTable *by_key) {
    for (size_t slot = 0, count = sites->snapshot->sites.count; slot <= count; slot++) {
        const struct amounts *amounts = &comparison->runs[side].sites[slot];
        double weight = weight_of(amounts);
        if (weight + amounts->of[MADE] + amounts->of[LIVE_BLOCKS] <= 0) continue;
        uint32_t site = slot < count ? (uint32_t)slot : SNAPSHOT_NONE;
        struct source source = {sites, site, 1, site_origin(sites, site)};
        bool is_unnamed;
        char *key = matching_key(comparison->sites, source.origin, &is_unnamed);
        struct function *function = g_hash_table_lookup(by_key, key);
        if (!function)
            g_ptr_array_add(comparison->functions, function = g_new0(struct function, 1));
        g_hash_table_insert(by_key, key, function);
        function->is_unnamed = is_unnamed;
        offer(&function->in_all[side], source, weight);
        offer(&function->in_lost[side], source, amounts->of[LOST]);
        amounts_add(&function->amounts[side], amounts);
        comparison->has_unnamed |= is_unnamed && side == NEW && weight > 0;
    }
}

/* Before any but the last snapshot, this also clears the function for the next one. */
static void follow_course(struct function *function, enum side side, guint index, bool is_last) {
    struct course *course = &function->courses[side];
    double live = function->amounts[side].of[LIVE];
    if (index == 0) course->first = live, course->first_made = function->amounts[side].of[MADE];
    if (index == 1) course->second = live;
    course->rises += index && live > course->last;
    course->last = live;
    if (is_last) return;
    function->amounts[side] = (struct amounts){0};
    function->in_all[side] = function->in_lost[side] = (struct heaviest){0};
}

void functions_measure(struct comparison *comparison, const struct analysis *analysis,
                       bool by_frames) {
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint at = 0; at < analysis->snapshots->len; at++) {
        const struct sites *sites = analysis->snapshots->pdata[at];
        enum side side = at < comparison->counts[OLD] ? OLD : NEW;
        guint index = side == OLD ? at : at - comparison->counts[OLD];
        bool is_last = index + 1 == comparison->counts[side];
        comparison->runs[side] = measures_take(
            analysis, sites, comparison->has_profiles && snapshot_profile(sites->snapshot),
            by_frames && is_last);
        match_sites(comparison, side, sites, by_key);
        g_clear_pointer(&comparison->runs[side].sites, g_free);
        for (guint i = 0; i < comparison->functions->len; i++)
            follow_course(comparison->functions->pdata[i], side, index, is_last);
    }
}
