#include "report/describe.h"

#include "reader/coverage.h"
#include "reader/wrappers.h"
#include "symbols/own_frame.h"

#include <inttypes.h>

const char *trend_name(const struct group *group) {
    static const char *const names[] = {
        [TREND_GROWING] = "growing", [TREND_RISING] = "rising",     [TREND_ONCE] = "once",
        [TREND_VARYING] = "varying", [TREND_REPLACED] = "replaced", [TREND_STEADY] = "steady",
        [TREND_UNKNOWN] = NULL};
    return names[group_whole(group)->trend];
}

const char *verdict_name(const struct group *group) {
    group = group_whole(group);
    if (group->lost.blocks) return group->held.blocks ? "partly lost" : "lost";
    return group->held.blocks ? "held" : NULL;
}

uint32_t group_class_offset(const struct analysis *analysis, const struct group *group) {
    return group->class_name
               ? analysis->snapshot->first_words.at[group->first_word.candidate].within
               : 0;
}

const char *memory_name(enum memory memory) {
    return (const char *[MEMORY_KINDS]){"heap", "gpu", "mapped"}[memory];
}

const char *group_kind(const struct group *group) {
    if (group->key.memory == MEMORY_MAPPED) return "mapping";
    if (group->origin.is_driver) return "driver";
    return site_is_script(group->last_seen_in, group->site) ? "script" : group->key.gpu_kind;
}

const char *group_maker(const struct group *group) {
    return group->library ? group->library->name : NULL;
}

char *group_heap_names(const struct group *group) {
    enum { NAMED = 2 };
    if (!group->heaps) return NULL;
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < MIN(group->heaps->len, NAMED); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               ((struct heap_share *)group->heaps->pdata[i])->name);
    if (group->heaps->len > NAMED)
        g_string_append_printf(names, " and %u more", group->heaps->len - NAMED);
    return g_string_free(names, false);
}

bool group_has_created_heap(const struct group *group) {
    return group->heaps &&
           (group->heaps->len > 1 || strcmp(((struct heap_share *)group->heaps->pdata[0])->name,
                                            SNAPSHOT_DEFAULT_HEAP) != 0);
}

const char *group_function(const struct group *group) {
    return group->origin.frame ? group->origin.frame->short_function : NULL;
}

bool group_stack_is_cut(const struct analysis *analysis, const struct group *group) {
    return site_record(analysis->sites, group->site)->traits & SNAPSHOT_SITE_CUT;
}

bool analysis_is_estimated(const struct analysis *analysis) {
    return coverage_has_level(analysis->snapshot, analysis->filter.after, LEVEL_SAMPLE);
}

char *group_id(const struct group *group) {
    if (group->key.memory == MEMORY_MAPPED) return NULL;
    if (site_is_script(group->last_seen_in, group->site))
        return g_strdup_printf("%s:%" PRIu32, group->origin.file, group->origin.line);
    return g_strdup_printf("%016" PRIx64 "#%" PRIu64, group->key.stack, group->example->ordinal);
}

guint site_frames(const struct sites *sites, uint32_t site, struct origin origin,
                  GPtrArray *frames) {
    struct address stack[SNAPSHOT_MAX_DEPTH];
    size_t depth = site_stack(sites, site, stack);
    g_ptr_array_set_size(frames, 0);
    symbols_list_frames(sites->symbols, stack, depth, frames);
    guint own;
    return g_ptr_array_find(frames, origin.frame, &own) ? own : 0;
}

guint group_frames(const struct group *group, GPtrArray *frames) {
    return site_frames(group->last_seen_in, group->site, group->origin, frames);
}

void site_add_callers(GString *text, const struct sites *sites, uint32_t site,
                      struct origin origin) {
    enum { CALLERS_SHOWN = 4 };
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    guint own = site_frames(sites, site, origin, frames), shown = 0;
    bool game_code_only =
        origin.is_driver ||
        (own < frames->len && frame_is_game_code(sites->symbols, frames->pdata[own]));
    for (guint i = own + 1; i < frames->len && shown < CALLERS_SHOWN; i++) {
        if (game_code_only && !frame_is_game_code(sites->symbols, frames->pdata[i])) continue;
        if (shown++) g_string_append(text, " ← ");
        frame_add_name(text, frames->pdata[i]);
    }
}

void frame_add_name(GString *text, const struct frame *frame) {
    if (frame->short_function)
        g_string_append(text, frame->short_function);
    else if (frame->address.module)
        origin_add_brief(text, origin_at(frame));
    else
        g_string_append(text, "generated code");
}

void origin_add_brief(GString *text, struct origin origin) {
    if (!origin.file) {
        origin_add_file(text, origin);
        return;
    }
    const char *slash = strrchr(origin.file, '/');
    g_string_append_printf(text, "%s%s:%" PRIu32, origin.is_driver ? "driver:" : "",
                           slash ? slash + 1 : origin.file, origin.line);
}

static void add_link(GString *text, const struct link *link) {
    if (link->blocks > 1) g_string_append_printf(text, "%" PRIu32 " × ", link->blocks);
    if (link->untracked) g_string_append(text, "untracked ");
    g_string_append(text, link->field ?: link->class_name ?: "block");
    if (link->field && link->class_name && !g_str_has_prefix(link->field, link->class_name))
        g_string_append_printf(text, " in %s", link->class_name);
    if (link->untracked) {
        g_string_append(text, " → ");
        return;
    }
    g_string_append(text, " from ");
    const struct frame *frame = link->origin.frame;
    if (!link->origin.file && frame && frame->function)
        g_string_append(text, frame->short_function);
    else
        origin_add_brief(text, link->origin);
    g_string_append(text, " → ");
}

void chain_add_text(GString *text, const struct chain *chain, size_t max_links) {
    if (chain->root) g_string_append_printf(text, "%s → ", chain->root);
    if (chain->root_field) g_string_append_printf(text, "%s → ", chain->root_field);
    if (chain->count) add_link(text, &chain->links[0]);
    uint32_t left_out = chain->left_out;
    size_t next = 1;
    for (; next < chain->count && chain->count - next >= max_links; next++)
        left_out += chain->links[next].blocks;
    if (left_out) g_string_append_printf(text, "%" PRIu32 " more → ", left_out);
    for (; next < chain->count; next++) add_link(text, &chain->links[next]);
    g_string_append(text, "this");
}

/* A probe that the game never calls finds nothing. These notes keep that from looking like an
 * all-clear. */
static void add_notes_on_probes(GPtrArray *notes, const struct snapshot *snapshot) {
    bool has_gpu = false, has_scripts = false;
    EACH(site, snapshot->sites) {
        has_gpu |= site->gpu_kind != 0;
        has_scripts |= (site->traits & SNAPSHOT_SITE_SCRIPT) != 0;
    }
    if (snapshot->process->traits & SNAPSHOT_SEES_GPU && !has_gpu)
        g_ptr_array_add(notes, g_strdup("No GPU object was seen. The game made none while it was "
                                        "tracked, or the probe could not see its calls."));
    if (snapshot->process->traits & SNAPSHOT_SEES_SCRIPTS && !has_scripts)
        g_ptr_array_add(notes, g_strdup("No script's block was seen. If the game has Lua built "
                                        "in, --lua cannot reach it."));
}

GPtrArray *analysis_notes(const struct analysis *analysis) {
    const struct snapshot_process *process = analysis->snapshot->process;
    const char *reason = snapshot_text(analysis->snapshot, process->scan_note);
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    coverage_add_notes(notes, analysis->snapshot, analysis->filter.after, true);
    add_notes_on_probes(notes, analysis->snapshot);
    wrappers_add_note(notes, analysis->symbols);
    if (process->traits & SNAPSHOT_STARTED_LATE && analysis_cycles(analysis))
        g_ptr_array_add(
            notes,
            g_strdup("A site that replaces its older blocks seems to grow until they are gone."));
    if (process->scan == SNAPSHOT_SCAN_NONE)
        g_ptr_array_add(
            notes, g_strdup_printf("Lost and held are not told apart: %s.",
                                   *reason ? reason : "the snapshot was taken without a scan"));
    else if (process->scan != SNAPSHOT_SCAN_EXACT)
        g_ptr_array_add(notes, g_strdup_printf("\"Lost\" is approximate: %s.", reason));
    if (analysis_cycles(analysis) < 2)
        g_ptr_array_add(notes, g_strdup("To see what grows every time, give three or more "
                                        "snapshots, one after each cycle."));
    if (!analysis->one_run)
        g_ptr_array_add(notes, g_strdup("The snapshots come from different runs, and are "
                                        "compared in the order given."));
    if (process->traits & SNAPSHOT_ONLY_UNFLAGGED && analysis->filter.after < process->flag)
        g_ptr_array_add(notes, g_strdup("The snapshot holds only unflagged blocks."));
    return notes;
}

void advise_on_module(GPtrArray *advice, GHashTable *seen, struct module *module) {
    if (!module || !g_hash_table_add(seen, module)) return;
    g_autoptr(GString) text = g_string_new(NULL);
    if (module_add_advice(text, module)) g_ptr_array_add(advice, g_strconcat(text->str, ".", NULL));
}

GPtrArray *analysis_advice(const struct analysis *analysis, guint count) {
    GPtrArray *advice = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < MIN(count, analysis->ranked->len); i++) {
        struct origin origin = ((struct group *)analysis->ranked->pdata[i])->origin;
        if (origin.frame && !origin.is_driver)
            advise_on_module(advice, seen, origin.frame->address.module);
    }
    for (size_t i = 0; i < analysis->snapshot->modules.count; i++)
        if (analysis->sites->modules[i]->state == MODULE_CHANGED ||
            analysis->sites->modules[i]->missing_dwo || analysis->sites->modules[i]->unsure_site)
            advise_on_module(advice, seen, analysis->sites->modules[i]);
    return advice;
}
