/* What has grown from one run to another: in all, and in each function. */
#include "reader/coverage.h"
#include "reader/wrappers.h"
#include "report/views/build.h"
#include "report/views/comparison/growth.h"
#include "report/views/errors.h"
#include "report/views/window.h"

#include <math.h>

struct function {
    struct source source; /* its heaviest site, of the new run if it is there */
    double weight;
    struct amounts amounts[SIDES];
};

struct comparison {
    const struct sites *sites[SIDES];
    struct measures runs[SIDES];
    GPtrArray *functions;
    bool has_unnamed;
    const char *doubt; /* why no total can be trusted, or NULL */
};

static double weight_of(const struct amounts *amounts) {
    double weight = 0;
    for (enum measure measure = 0; measure < MEASURES; measure++) weight += amounts->of[measure];
    return weight;
}

static void match_sites(struct comparison *comparison, enum side side, GHashTable *by_key) {
    const struct sites *sites = comparison->sites[side];
    for (size_t slot = 0, count = sites->snapshot->sites.count; slot <= count; slot++) {
        const struct amounts *amounts = &comparison->runs[side].sites[slot];
        double weight = weight_of(amounts);
        if (weight <= 0) continue;
        uint32_t site = slot < count ? (uint32_t)slot : SNAPSHOT_NONE;
        struct source source = {sites, site, 1, site_origin(sites, site)};
        bool is_unnamed;
        char *key = matching_key(comparison->sites, source.origin, &is_unnamed);
        struct function *function = g_hash_table_lookup(by_key, key);
        if (!function)
            g_ptr_array_add(comparison->functions, function = g_new0(struct function, 1));
        g_hash_table_insert(by_key, key, function);
        if (function->source.sites != sites || weight > function->weight) {
            function->source = source;
            function->weight = weight;
        }
        amounts_add(&function->amounts[side], amounts);
        comparison->has_unnamed |= is_unnamed && side == NEW;
    }
}

static void add_table(struct view *view, const struct comparison *comparison, enum measure measure,
                      const char *key, const char *title) {
    enum value_unit unit = measure == CALLS ? UNIT_RATE : UNIT_BYTES;
    struct table *table = view_add_table(
        view,
        &(struct table){key, title,
                        .columns = {{"change", "MORE", measure == CALLS ? UNIT_RATE : UNIT_CHANGE},
                                    {"change_error", "±", unit},
                                    {"old", "OLD", unit},
                                    {"new", "NEW", unit}}});
    for (guint i = 0; i < comparison->functions->len; i++) {
        const struct function *function = comparison->functions->pdata[i];
        double old = function->amounts[OLD].of[measure], new = function->amounts[NEW].of[measure];
        double error = 0;
        for (enum side side = OLD; side < SIDES; side++)
            error += comparison->runs[side].unplaced.of[measure] +
                     measures_error(&comparison->runs[side], &function->amounts[side], measure,
                                    SURE_OF_ONE);
        if (new > old)
            table_add_row(table, NULL, VALUES(new - old, error, old, new))->source =
                function->source;
    }
    table_sort(table, 0);
}

/* The words for one measure. */
struct wording {
    enum measure measure;
    const char *name, *total_key, *error_key;
    const char *table_key, *title;
    const char *judged_as; /* NULL if a gate does not judge it */
};

static void summarise(struct view *view, const char *name, const char *key, struct change change) {
    double old = change.amounts[OLD], new = change.amounts[NEW];
    add_sentence(view->summary, "%s: %s, from %s to %s.", name,
                 measured_text(change_text(new - old), change.error).text, amount_text(old).text,
                 amount_text(new).text);
    view_add_total(view, key, new - old);
}

static void add_measure(struct view *view, const struct comparison *comparison,
                        struct wording wording) {
    struct change change = change_of_total(comparison->runs, wording.measure);
    if (wording.judged_as) {
        struct growth growth =
            growth_of(comparison->runs, wording.measure, wording.judged_as, comparison->doubt);
        g_array_append_val(view->growths, growth);
    }
    if (!wording.error_key && change.amounts[OLD] + change.amounts[NEW] <= 0) return;
    summarise(view, wording.name, wording.total_key, change);
    if (wording.error_key) view_add_total(view, wording.error_key, change.error);
    add_table(view, comparison, wording.measure, wording.table_key, wording.title);
}

static void add_profile(struct view *view, const struct comparison *comparison, bool by_frames) {
    add_measure(view, comparison,
                (struct wording){PEAK, "Peak", "peak_change", "peak_error", "peak",
                                 "More at the peak", "the peak"});
    add_measure(
        view, comparison,
        by_frames
            ? (struct wording){ALLOCATED, "Allocated in a frame", "frame_bytes_change",
                               "frame_bytes_error", "allocated", "More bytes allocated in a frame",
                               "the bytes allocated in a frame"}
            : (struct wording){ALLOCATED, "Allocated in all", "allocated_change", "allocated_error",
                               "allocated", "More bytes allocated in all", NULL});
    add_table(view, comparison, CALLS, "calls",
              by_frames ? "More calls in a frame" : "More calls in all");
}

static void add_other_memory(struct view *view, const struct comparison *comparison,
                             bool has_profiles) {
    add_measure(view, comparison,
                (struct wording){GPU, "GPU objects", "gpu_change", NULL, "gpu",
                                 "More bytes on the GPU", "the bytes on the GPU"});
    if (has_profiles)
        add_measure(view, comparison,
                    (struct wording){GPU_PEAK, "GPU peak", "gpu_peak_change", NULL, "gpu_peak",
                                     "More at the GPU's peak", "the GPU's peak"});
    add_measure(view, comparison,
                (struct wording){MAPPED, "Resident in mappings", "mapped_change", NULL, "mapped",
                                 "More resident in mappings", "the resident bytes of mappings"});
    struct change theirs = {0}, resident = {0};
    for (enum side side = OLD; side < SIDES; side++) {
        const struct amounts *totals = comparison->runs[side].totals;
        theirs.amounts[side] = totals[PARTY_DRIVER].of[LIVE] + totals[PARTY_DRIVER].of[MAPPED] +
                               totals[PARTY_LIBRARY].of[LIVE] + totals[PARTY_LIBRARY].of[MAPPED];
        resident.amounts[side] = (double)comparison->sites[side]->snapshot->process->resident_bytes;
    }
    if (theirs.amounts[OLD] + theirs.amounts[NEW] > 0)
        summarise(view, "Left out, as drivers' and system libraries' own", "libraries_change",
                  theirs);
    summarise(view, "RSS", "resident_change", resident);
}

static void add_notes(struct view *view, const struct comparison *comparison,
                      const struct analysis *analysis) {
    for (enum side side = OLD; side < SIDES; side++) {
        const struct snapshot *snapshot = comparison->sites[side]->snapshot;
        g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
        coverage_add_notes(notes, snapshot, 0, true);
        if (!snapshot_profile(snapshot))
            add_sentence(notes, "It has no profile, so only live bytes are compared.");
        else
            profile_add_notes(notes, snapshot_profile(snapshot));
        if (comparison->has_unnamed) matching_advise(comparison->sites, side, notes);
        for (guint i = 0; i < notes->len; i++)
            add_sentence(view->notes, "%s: %s", snapshot->path, (char *)notes->pdata[i]);
    }
    if (analysis->filter.heaps)
        add_sentence(view->notes,
                     "The peak and churn are not known by heap, so only live bytes are compared.");
    wrappers_add_note(view->notes, analysis->symbols);
    if (comparison->has_unnamed)
        add_sentence(view->notes, "Code with no names cannot be matched between builds, so each "
                                  "module's counts as one site.");
}

/* If a build's names are missing, all of the other's functions would seem new. And a rule that
 * needs names would hide only the other's blocks. */
static void warn_of_missing_builds(struct view *view, struct comparison *comparison,
                                   const struct analysis *analysis) {
    matching_warn(comparison->sites, view->warnings);
    if (!view->warnings->len) return;
    g_ptr_array_set_size(comparison->functions, 0);
    if (analysis->filter.files || analysis->filter.functions ||
        patterns_need_symbols(analysis->suppressions->patterns))
        comparison->doubt = "filters and suppressions need the symbols of both builds";
    add_sentence(view->warnings, "Until then sites cannot be matched, %s.",
                 comparison->doubt
                     ? "and filters and suppressions miss them, so even the totals may be wrong"
                     : "so only the totals are right");
}

/* A gate must not pass on what one of the snapshots could not see. */
static void doubt_outside_reading(struct view *view, const struct snapshot *snapshot,
                                  bool by_heap) {
    uint32_t traits = snapshot->process->traits;
    if (traits & SNAPSHOT_INCOMPLETE)
        g_array_append_vals(view->growths,
                            &(struct growth){"live bytes", 0, -INFINITY, INFINITY,
                                             "some of a game's memory could not be read"},
                            1);
    if (traits & SNAPSHOT_FROM_OUTSIDE && !by_heap)
        g_array_append_vals(
            view->growths,
            &(struct growth){"the peak", 0, -INFINITY, INFINITY,
                             "a core file, or a game that was read with ptrace, has no profile"},
            1);
}

struct view *view_comparison(const struct analysis *analysis) {
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(g_free);
    struct comparison comparison = {{analysis->snapshots->pdata[0], analysis->sites},
                                    .functions = functions};
    struct view *view = view_new("comparison", analysis);
    g_ptr_array_set_size(view->warnings, 0); /* those are for the snapshots of one run */
    bool has_profiles = !analysis->filter.heaps, by_frames = true;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct snapshot *snapshot = comparison.sites[side]->snapshot;
        has_profiles &= snapshot_profile(snapshot) != NULL;
        by_frames &= snapshot_profile(snapshot) && window_choose(snapshot, false).frames > 0;
        view->is_estimated |= coverage_has_level(snapshot, 0, LEVEL_SAMPLE);
    }
    for (enum side side = OLD; side < SIDES; side++) {
        comparison.runs[side] =
            measures_take(analysis, comparison.sites[side], has_profiles, by_frames);
        match_sites(&comparison, side, by_key);
        g_clear_pointer(&comparison.runs[side].sites, g_free);
    }
    warn_of_missing_builds(view, &comparison, analysis);
    add_measure(view, &comparison,
                (struct wording){LIVE, "Live", "live_change", "live_error", "live",
                                 "More live bytes", "live bytes"});
    if (has_profiles) add_profile(view, &comparison, by_frames);
    add_other_memory(view, &comparison, has_profiles);
    for (enum side side = OLD; side < SIDES; side++)
        doubt_outside_reading(view, comparison.sites[side]->snapshot, analysis->filter.heaps);
    add_notes(view, &comparison, analysis);
    view_hide_zero_errors(view);
    return view;
}
