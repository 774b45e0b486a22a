/* Two runs, perhaps of different builds. Lines move and offsets change, so sites are matched by
 * their function and the name of its file. */
#include "common/text.h"
#include "reader/coverage.h"
#include "reader/wrappers.h"
#include "report/views/build.h"
#include "report/views/lines.h"

#include <inttypes.h>

enum side { OLD, NEW, SIDES };
enum measure { LIVE, PEAK, CALLS, ALLOCATED, GPU, MAPPED, MEASURES };

struct function {
    struct source source; /* its heaviest site, of the new run if it is there */
    double weight;
    double amounts[MEASURES][SIDES];
};

struct comparison {
    const struct analysis *analysis;
    const struct sites *sites[SIDES];
    GHashTable *by_key;
    GPtrArray *functions;
    double totals[MEASURES][SIDES];
    bool has_profiles, has_frames;
    double unnamed_bytes;
};

static bool is_in_both(const struct comparison *comparison, const struct module *module) {
    int found = 0;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct sites *sites = comparison->sites[side];
        size_t i = 0, count = sites->snapshot->modules.count;
        while (i < count && strcmp(sites->modules[i]->build_id, module->build_id) != 0) i++;
        found += i < count;
    }
    return *module->build_id && found == SIDES;
}

/* Code with no names matches by its offset in the same build, and otherwise only by its module. */
static char *key_of(const struct comparison *comparison, struct origin origin, bool *is_unnamed) {
    const struct frame *frame = origin.frame;
    const struct module *module = frame ? frame->address.module : NULL;
    GString *key = g_string_new(
        origin.file ? strrchr(origin.file, '/') ? strrchr(origin.file, '/') + 1 : origin.file : "");
    g_string_append_c(key, '\n');
    *is_unnamed = false;
    if (frame && frame->short_function)
        g_string_append(key, frame->short_function);
    else if (!origin.file && module && is_in_both(comparison, module))
        g_string_append_printf(key, "%s+%" PRIx64, module->build_id, frame->address.offset);
    else if ((*is_unnamed = !origin.file && module))
        g_string_append_printf(key, "\n%s", module->is_program ? "" : module->name);
    return g_string_free(key, false);
}

static void count(struct comparison *comparison, enum side side, struct source source,
                  const double amounts[MEASURES]) {
    bool is_unnamed;
    char *key = key_of(comparison, source.origin, &is_unnamed);
    struct function *function = g_hash_table_lookup(comparison->by_key, key);
    if (!function) g_ptr_array_add(comparison->functions, function = g_new0(struct function, 1));
    g_hash_table_insert(comparison->by_key, key, function);
    double weight = amounts[LIVE] + amounts[PEAK] + amounts[CALLS] + amounts[GPU] + amounts[MAPPED];
    if (function->source.sites != source.sites || weight > function->weight) {
        function->source = source;
        function->weight = weight;
    }
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        function->amounts[measure][side] += amounts[measure];
        comparison->totals[measure][side] += amounts[measure];
    }
    if (is_unnamed && side == NEW) comparison->unnamed_bytes += amounts[LIVE] + amounts[PEAK];
}

static void count_blocks(struct comparison *comparison, enum side side) {
    const struct sites *sites = comparison->sites[side];
    const struct snapshot *snapshot = sites->snapshot;
    g_autoptr(Selection) selection = selection_new(sites, &comparison->analysis->filter,
                                                   comparison->analysis->suppressions, true);
    g_autofree struct {
        double of[MEASURES];
    } *bytes = g_malloc0_n(snapshot->sites.count + 1, sizeof *bytes);
    EACH(block, snapshot->blocks) {
        enum measure measure = site_memory(snapshot, block->site) == MEMORY_GPU ? GPU : LIVE;
        if (selection_takes(selection, block))
            bytes[site_slot(snapshot, block->site)].of[measure] +=
                (double)tally_of(snapshot, block).bytes;
    }
    EACH(mapping, snapshot->mappings) {
        if (selection_takes(selection, mapping))
            bytes[site_slot(snapshot, mapping->site)].of[MAPPED] += (double)mapping->size;
    }
    for (size_t slot = 0; slot <= snapshot->sites.count; slot++) {
        uint32_t site = slot < snapshot->sites.count ? (uint32_t)slot : SNAPSHOT_NONE;
        const double *amounts = bytes[slot].of;
        if (amounts[LIVE] + amounts[GPU] + amounts[MAPPED] > 0)
            count(comparison, side, (struct source){sites, site, 1, site_origin(sites, site)},
                  amounts);
    }
}

/* Without frames, a rate would depend on the machine, so the whole run's churn is compared. */
static void count_profile(struct comparison *comparison, enum side side) {
    const struct sites *sites = comparison->sites[side];
    g_autoptr(Lines) lines = lines_new(comparison->analysis, sites, MEMORY_HEAP, weigh_by_peak);
    double frames =
        comparison->has_frames ? (double)snapshot_profile(sites->snapshot)->recent_frames : 1;
    for (guint i = 0; i < lines->list->len; i++) {
        const struct line *line = lines->list->pdata[i];
        const struct snapshot_churn *churn =
            comparison->has_frames ? &line->sum.recent : &line->sum.total;
        count(comparison, side, line->source,
              (double[MEASURES]){0, (double)line->sum.peak_bytes, (double)churn->calls / frames,
                                 (double)churn->bytes / frames});
    }
}

static void add_table(struct view *view, const struct comparison *comparison, enum measure measure,
                      const char *key, const char *title) {
    enum value_unit unit = measure == CALLS ? UNIT_RATE : UNIT_BYTES;
    struct table *table = view_add_table(
        view,
        &(struct table){key, title,
                        .columns = {{"change", "MORE", measure == CALLS ? UNIT_RATE : UNIT_CHANGE},
                                    {"old", "OLD", unit},
                                    {"new", "NEW", unit}}});
    for (guint i = 0; i < comparison->functions->len; i++) {
        const struct function *function = comparison->functions->pdata[i];
        const double *amounts = function->amounts[measure];
        if (amounts[NEW] > amounts[OLD])
            table_add_row(table, NULL,
                          VALUES(amounts[NEW] - amounts[OLD], amounts[OLD], amounts[NEW]))
                ->source = function->source;
    }
    table_sort(table, 0);
}

static void summarise(struct view *view, const char *name, const char *key,
                      const double totals[SIDES]) {
    add_sentence(view->summary, "%s: %s%s, from %s to %s.", name, view_mark(view),
                 change_text(totals[NEW] - totals[OLD]).text, amount_text(totals[OLD]).text,
                 amount_text(totals[NEW]).text);
    view_add_total(view, key, totals[NEW] - totals[OLD]);
}

static void add_profile(struct view *view, const struct comparison *comparison) {
    bool frames = comparison->has_frames;
    summarise(view, "Peak", "peak_change", comparison->totals[PEAK]);
    summarise(view, frames ? "Allocated in a frame" : "Allocated in all",
              frames ? "frame_bytes_change" : "allocated_change", comparison->totals[ALLOCATED]);
    add_table(view, comparison, PEAK, "peak", "More at the peak");
    add_table(view, comparison, ALLOCATED, "allocated",
              frames ? "More bytes allocated in a frame" : "More bytes allocated in all");
    add_table(view, comparison, CALLS, "calls",
              frames ? "More calls in a frame" : "More calls in all");
}

static void add_other_memory(struct view *view, const struct comparison *comparison) {
    const double *gpu = comparison->totals[GPU], *mapped = comparison->totals[MAPPED];
    if (gpu[OLD] + gpu[NEW] > 0) {
        summarise(view, "GPU objects", "gpu_change", gpu);
        add_table(view, comparison, GPU, "gpu", "More bytes on the GPU");
    }
    if (mapped[OLD] + mapped[NEW] > 0) {
        summarise(view, "Resident in mappings", "mapped_change", mapped);
        add_table(view, comparison, MAPPED, "mapped", "More resident in mappings");
    }
}

static void add_notes(struct view *view, const struct comparison *comparison) {
    for (enum side side = OLD; side < SIDES; side++) {
        const struct snapshot *snapshot = comparison->sites[side]->snapshot;
        g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        coverage_add_notes(notes, snapshot, 0, true);
        if (!snapshot_profile(snapshot))
            add_sentence(notes, "It has no profile, so only live bytes are compared.");
        for (size_t i = 0; comparison->unnamed_bytes > 0 && i < snapshot->modules.count; i++)
            if (!is_in_both(comparison, comparison->sites[side]->modules[i]))
                advise_on_module(notes, seen, comparison->sites[side]->modules[i]);
        for (guint i = 0; i < notes->len; i++)
            add_sentence(view->notes, "%s: %s", snapshot->path, (char *)notes->pdata[i]);
    }
    wrappers_add_note(view->notes, comparison->analysis->symbols);
    if (comparison->unnamed_bytes > 0)
        add_sentence(view->notes, "Code with no names cannot be matched between builds, so each "
                                  "module's counts as one site.");
}

static bool has_lines_in(const struct sites *sites, const struct module *module) {
    for (size_t i = 0; i < sites->snapshot->modules.count; i++) {
        const struct module *other = sites->modules[i];
        bool is_same = module->is_program ? other->is_program : !strcmp(other->name, module->name);
        if (is_same && other->state == MODULE_HAS_LINES) return true;
    }
    return false;
}

static bool lacks_names(const struct comparison *comparison, enum side side,
                        const struct module *module) {
    if (is_in_both(comparison, module)) return false;
    if (module->state == MODULE_NO_LINES)
        return has_lines_in(comparison->sites[side == OLD ? NEW : OLD], module);
    return module->state == MODULE_MISSING || module->state == MODULE_CHANGED;
}

static bool selects_by_name(const struct analysis *analysis) {
    return analysis->filter.files || analysis->filter.functions ||
           patterns_need_symbols(analysis->suppressions->patterns);
}

/* If a build's names are missing, all of the other's functions would seem new. And a rule that
 * needs names would hide only the other's blocks. */
static void warn_of_missing_builds(struct view *view, const struct comparison *comparison) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (enum side side = OLD; side < SIDES; side++)
        for (size_t i = 0; i < comparison->sites[side]->snapshot->modules.count; i++)
            if (lacks_names(comparison, side, comparison->sites[side]->modules[i]))
                advise_on_module(view->warnings, seen, comparison->sites[side]->modules[i]);
    if (!view->warnings->len) return;
    view->has_wrong_totals = selects_by_name(comparison->analysis);
    add_sentence(view->warnings, "Until then sites cannot be matched, %s.",
                 view->has_wrong_totals
                     ? "and filters and suppressions miss them, so even the totals may be wrong"
                     : "so only the totals are right");
}

struct view *view_comparison(const struct analysis *analysis) {
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(g_free);
    struct comparison comparison = {analysis,
                                    {analysis->snapshots->pdata[0], analysis->sites},
                                    by_key,
                                    functions,
                                    .has_profiles = true,
                                    .has_frames = true};
    struct view *view = view_new("comparison", analysis);
    g_ptr_array_set_size(view->warnings, 0); /* those are for the snapshots of one run */
    for (enum side side = OLD; side < SIDES; side++) {
        const struct snapshot *snapshot = comparison.sites[side]->snapshot;
        comparison.has_profiles &= snapshot_profile(snapshot) != NULL;
        comparison.has_frames &=
            snapshot_profile(snapshot) && snapshot_profile(snapshot)->recent_frames;
        view->is_estimated |= coverage_has_level(snapshot, 0, LEVEL_SAMPLE);
    }
    for (enum side side = OLD; side < SIDES; side++) {
        count_blocks(&comparison, side);
        if (comparison.has_profiles) count_profile(&comparison, side);
    }
    warn_of_missing_builds(view, &comparison);
    if (view->warnings->len) g_ptr_array_set_size(functions, 0);
    summarise(view, "Live", "live_change", comparison.totals[LIVE]);
    add_table(view, &comparison, LIVE, "live", "More live bytes");
    if (comparison.has_profiles) add_profile(view, &comparison);
    add_other_memory(view, &comparison);
    summarise(view, "RSS", "resident_change",
              (double[SIDES]){(double)comparison.sites[OLD]->snapshot->process->resident_bytes,
                              (double)analysis->snapshot->process->resident_bytes});
    add_notes(view, &comparison);
    return view;
}
