/* Compares two runs: what has grown or shrunk, in total and in each function.
 *
 * The view's `growths` are what --fail-over judges: live bytes, the peak, the bytes allocated in a
 * frame, the GPU's bytes, the GPU's peak, and the resident bytes of the game's mappings. No single
 * site is judged, so renaming a function fails nothing. What drivers and system libraries keep for
 * themselves is left out. */
#include "reader/coverage.h"
#include "reader/wrappers.h"
#include "report/views/build.h"
#include "report/views/comparison/leaks.h"
#include "report/views/window.h"

#include <math.h>

/* The keys and titles of a measure's two tables. */
struct tables {
    const char *more_key, *less_key, *more_title, *less_title;
};
#define TABLES(key, more, less, what)                                                              \
    ((struct tables){key, key "_less", more " " what, less " " what})

/* Adds the tables of what grew and what shrank. A row of what shrank shows the old run's site. If
 * the new run tracked less than the old, everything that it missed would seem to have shrunk, so
 * that table is left empty. */
static void add_tables(struct view *view, const struct comparison *comparison, enum measure measure,
                       struct tables words) {
    enum value_unit unit = measure == CALLS ? UNIT_RATE : UNIT_BYTES;
    struct table *more = comparison_add_table(view, words.more_key, words.more_title, "MORE", unit);
    struct table *less = comparison_add_table(view, words.less_key, words.less_title, "LESS", unit);
    bool sees_less = was_tracked_in_part(comparison->sites[OLD]->snapshot) ||
                     !was_tracked_in_part(comparison->sites[NEW]->snapshot);
    if (measure == GPU || measure == GPU_PEAK)
        sees_less &= (comparison->sites[NEW]->snapshot->process->traits & SNAPSHOT_SEES_GPU) != 0;
    for (guint i = 0; i < comparison->functions->len; i++) {
        const struct function *function = comparison->functions->pdata[i];
        double old = function->amounts[OLD].of[measure], new = function->amounts[NEW].of[measure];
        double error = 0;
        for (enum side side = OLD; side < SIDES; side++)
            error += comparison->runs[side].unplaced.of[measure] +
                     measures_error(&comparison->runs[side], &function->amounts[side], measure,
                                    SURE_OF_ONE);
        if (new > old || (new < old &&sees_less))
            table_add_row(new > old ? more : less, NULL, VALUES(fabs(new - old), error, old, new))
                ->source = function_changed_line(function, new > old ? NEW : OLD, measure);
    }
    table_sort(more, 0);
    table_sort(less, 0);
    for (guint i = 0; i < less->rows->len; i++)
        ((struct row *)less->rows->pdata[i])->values[0] *= -1;
}

/* The words for one measure. */
struct wording {
    enum measure measure;
    const char *name, *total_key, *error_key;
    struct tables tables;
    const char *judged_as; /* NULL if a gate does not judge it */
};

static void add_measure(struct view *view, const struct comparison *comparison,
                        struct wording wording) {
    struct change change = change_of_total(comparison->runs, wording.measure);
    if (wording.judged_as) {
        struct growth growth =
            growth_of(comparison->runs, wording.measure, wording.judged_as, comparison->doubt);
        g_array_append_val(view->growths, growth);
    }
    if (!wording.error_key && change.amounts[OLD] + change.amounts[NEW] <= 0) return;
    comparison_summarise(view, wording.name, wording.total_key, change);
    if (wording.error_key) view_add_total(view, wording.error_key, change.error);
    add_tables(view, comparison, wording.measure, wording.tables);
}

static void add_profile(struct view *view, const struct comparison *comparison, bool by_frames) {
    add_measure(view, comparison,
                (struct wording){PEAK, "Peak", "peak_change", "peak_error",
                                 TABLES("peak", "More", "Less", "at the peak"), "the peak"});
    add_measure(
        view, comparison,
        by_frames
            ? (struct wording){ALLOCATED, "Allocated in a frame", "frame_bytes_change",
                               "frame_bytes_error",
                               TABLES("allocated", "More", "Fewer", "bytes allocated in a frame"),
                               "the bytes allocated in a frame"}
            : (struct wording){ALLOCATED, "Allocated in all", "allocated_change", "allocated_error",
                               TABLES("allocated", "More", "Fewer", "bytes allocated in all"),
                               NULL});
    add_tables(view, comparison, CALLS,
               by_frames ? TABLES("calls", "More", "Fewer", "calls in a frame")
                         : TABLES("calls", "More", "Fewer", "calls in all"));
}

static void add_other_memory(struct view *view, const struct comparison *comparison,
                             bool has_profiles) {
    add_measure(view, comparison,
                (struct wording){GPU, "GPU objects", "gpu_change", NULL,
                                 TABLES("gpu", "More", "Fewer", "bytes on the GPU"),
                                 "the bytes on the GPU"});
    if (has_profiles)
        add_measure(view, comparison,
                    (struct wording){GPU_PEAK, "GPU peak", "gpu_peak_change", NULL,
                                     TABLES("gpu_peak", "More", "Less", "at the GPU's peak"),
                                     "the GPU's peak"});
    add_measure(view, comparison,
                (struct wording){MAPPED, "Resident in mappings", "mapped_change", NULL,
                                 TABLES("mapped", "More", "Less", "resident in mappings"),
                                 "the resident bytes of mappings"});
    struct change theirs = {0}, resident = {0};
    for (enum side side = OLD; side < SIDES; side++) {
        const struct amounts *totals = comparison->runs[side].totals;
        theirs.amounts[side] = totals[PARTY_DRIVER].of[LIVE] + totals[PARTY_DRIVER].of[MAPPED] +
                               totals[PARTY_LIBRARY].of[LIVE] + totals[PARTY_LIBRARY].of[MAPPED];
        resident.amounts[side] = (double)comparison->sites[side]->snapshot->process->resident_bytes;
    }
    if (theirs.amounts[OLD] + theirs.amounts[NEW] > 0)
        comparison_summarise(view, "Left out, as drivers' and system libraries' own",
                             "libraries_change", theirs);
    comparison_summarise(view, "RSS", "resident_change", resident);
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
        add_sentence(view->notes, "Code with no names cannot be matched between builds, so all "
                                  "such code in a module counts as one site.");
}

/* If one build's names are missing, all of the other build's functions would seem new, so no
 * function is listed. A filter or suppression that needs names would also hide blocks in only one
 * of the runs. */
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

/* The gate must not pass on what a snapshot could not see, so this adds a growth with infinite
 * bounds. */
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

struct view *view_comparison(const struct analysis *analysis, guint old_count) {
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(function_free);
    struct comparison comparison = {{analysis->snapshots->pdata[old_count - 1], analysis->sites},
                                    {old_count, analysis->snapshots->len - old_count},
                                    .functions = functions};
    struct view *view = view_new("comparison", analysis);
    /* view_new's warnings are for the snapshots of one run. */
    g_ptr_array_set_size(view->warnings, 0);
    bool has_profiles = !analysis->filter.heaps, by_frames = true;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct snapshot *snapshot = comparison.sites[side]->snapshot;
        has_profiles &= snapshot_profile(snapshot) != NULL;
        by_frames &= snapshot_profile(snapshot) && window_choose(snapshot, false).frames > 0;
        view->is_estimated |= coverage_has_level(snapshot, 0, LEVEL_SAMPLE);
    }
    comparison.has_profiles = has_profiles;
    functions_measure(&comparison, analysis, by_frames);
    warn_of_missing_builds(view, &comparison, analysis);
    leaks_compare(view, &comparison);
    add_measure(view, &comparison,
                (struct wording){LIVE, "Live", "live_change", "live_error",
                                 TABLES("live", "More", "Fewer", "live bytes"), "live bytes"});
    if (has_profiles) add_profile(view, &comparison, by_frames);
    add_other_memory(view, &comparison, has_profiles);
    for (enum side side = OLD; side < SIDES; side++)
        doubt_outside_reading(view, comparison.sites[side]->snapshot, analysis->filter.heaps);
    add_notes(view, &comparison, analysis);
    view_hide_zero_errors(view);
    return view;
}
