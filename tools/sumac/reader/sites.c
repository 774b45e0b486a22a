#include "reader/sites.h"

#include "common/messages.h"
#include "common/text.h"
#include "format/libraries.h"
#include "reader/names.h"
#include "symbols/lookup.h"
#include "symbols/own_frame.h"
#include "symbols/tail_calls.h"
#include "symbols/twins.h"

#include <inttypes.h>

static struct address *label_frames(const struct snapshot *snapshot, struct symbols *symbols) {
    struct address *labelled = g_new0(struct address, snapshot->frames.count + 1);
    EACH(label, snapshot->labels) {
        const char *file = snapshot_text(snapshot, label->file);
        labelled[label->frame] =
            *file ? symbols_script_address(symbols, file, label->line)
                  : symbols_generated_address(symbols, snapshot_text(snapshot, label->function));
    }
    return labelled;
}

struct sites *sites_new(const struct snapshot *snapshot, struct symbols *symbols) {
    g_autoptr(GError) error = NULL;
    if (!symbols_skip(symbols, snapshot_text(snapshot, snapshot->process->skip), &error))
        print_message("%s; the rest of the game's skip option is ignored", error->message);

    search_set_game(symbols->search, snapshot->process->pid);
    struct sites *sites = g_new(struct sites, 1);
    *sites = (struct sites){snapshot,
                            symbols,
                            g_new(struct module *, snapshot->modules.count),
                            g_new0(const char *, snapshot->first_words.count),
                            g_new0(uint8_t, snapshot->frames.count),
                            g_new0(struct ownership_cache, 1),
                            label_frames(snapshot, symbols)};
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        const struct snapshot_module *module = &snapshot->modules.at[i];
        g_autofree char *build_id = build_id_in_hex(module->build_id, module->build_id_size);
        sites->modules[i] = symbols_module(symbols, snapshot_text(snapshot, module->path), build_id,
                                           names_module_time(snapshot, i),
                                           module->traits & SNAPSHOT_MODULE_PROGRAM);
        uint64_t *seen_ns = &sites->modules[i]->seen_ns;
        *seen_ns = MIN(*seen_ns ?: UINT64_MAX, snapshot->process->taken_ns);
    }
    names_read(snapshot, symbols, sites->modules);
    return sites;
}

void sites_free(struct sites *sites) {
    g_free(sites->modules);
    g_free(sites->classes);
    g_free(sites->folding);
    g_free(sites->labelled);
    g_free(sites->ownership->blocks);
    g_free(sites->ownership->sites);
    g_free(sites->ownership);
    g_free(sites);
}

struct address sites_address(const struct sites *sites, struct snapshot_place place) {
    return (struct address){place.module == SNAPSHOT_NONE ? NULL : sites->modules[place.module],
                            place.offset, NO_TWINS};
}

struct address sites_frame_address(const struct sites *sites, uint32_t frame) {
    return sites->labelled[frame].module ? sites->labelled[frame]
                                         : sites_address(sites, sites->snapshot->frames.at[frame]);
}

const struct snapshot_site *site_record(const struct sites *sites, uint32_t site) {
    static const struct snapshot_site blank = {.stack = SNAPSHOT_NONE};
    return site == SNAPSHOT_NONE ? &blank : &sites->snapshot->sites.at[site];
}

const struct snapshot_stack *site_stack_record(const struct sites *sites, uint32_t site) {
    static const struct snapshot_stack blank;
    uint32_t stack = site_record(sites, site)->stack;
    return stack == SNAPSHOT_NONE ? &blank : &sites->snapshot->stacks.at[stack];
}

bool sites_frame_has_twins(const struct sites *sites, uint32_t frame) {
    enum { UNKNOWN, ALONE, FOLDED };
    if (sites->folding[frame] == UNKNOWN) {
        struct address address = sites_address(sites, sites->snapshot->frames.at[frame]);
        sites->folding[frame] =
            module_is_the_games(sites->symbols, address.module) && twins_at(address) ? FOLDED
                                                                                     : ALONE;
    }
    return sites->folding[frame] == FOLDED;
}

/* Works from the outermost frame inwards, because a caller's debug information says which twin it
 * called. */
static void tell_twins_apart(struct address *stack, size_t depth) {
    for (size_t i = depth; i--;)
        if (stack[i].twin != NO_TWINS)
            stack[i] = twin_called(stack[i], i + 1 < depth ? callee_of(stack[i + 1]) : NULL);
}

size_t site_stack(const struct sites *sites, uint32_t site,
                  struct address stack[SNAPSHOT_MAX_DEPTH]) {
    const struct snapshot *snapshot = sites->snapshot;
    const struct snapshot_stack *record = site_stack_record(sites, site);
    if (site_is_script(sites, site) && !record->depth) {
        const struct snapshot_site *script = site_record(sites, site);
        stack[0] = symbols_script_address(sites->symbols, snapshot_text(snapshot, script->file),
                                          script->line);
        return 1;
    }
    size_t depth = 0;
    for (uint32_t i = 0; i < record->depth; i++) {
        uint32_t frame = snapshot->stack_frames.at[record->first + i];
        stack[depth] = sites_frame_address(sites, frame);
        if (sites_frame_has_twins(sites, frame)) stack[depth].twin = ANY_TWIN;
        depth += !stack[depth].module || !(stack[depth].module->traits & LIBRARY_PROBE);
    }
    tell_twins_apart(stack, depth);
    return depth;
}

static void note_if_unsure(const struct frame *frame) {
    if (frame->address.twin != ANY_TWIN) return;
    while (frame->inlined_in) frame = frame->inlined_in;
    frame->address.module->unsure_site = frame->short_function;
}

struct origin site_origin(const struct sites *sites, uint32_t site) {
    const struct snapshot *snapshot = sites->snapshot;
    const struct snapshot_site *record = site_record(sites, site);
    struct address stack[SNAPSHOT_MAX_DEPTH];
    size_t depth = site_stack(sites, site, stack);
    struct origin origin = {0};
    if (!record->gpu_kind)
        origin.library = symbols_making_library(sites->symbols, stack, depth, &(size_t){0});
    if (record->gpu_kind)
        origin.gpu_kind = g_intern_string(snapshot_text(snapshot, record->gpu_kind));
    else if (snapshot->process->traits & SNAPSHOT_SEES_GPU)
        origin.is_driver = (origin.frame = symbols_driver_frame(sites->symbols, stack, depth));
    if (!origin.frame) origin.frame = symbols_own_frame(sites->symbols, stack, depth);
    if (*snapshot_text(snapshot, record->file) && !site_is_script(sites, site)) {
        origin.file = snapshot_text(snapshot, record->file);
        origin.line = record->line;
    } else if (origin.frame && origin.frame->file) {
        origin.file = origin.frame->file;
        origin.line = origin.frame->line;
        note_if_unsure(origin.frame);
    }
    return origin;
}

const char *sites_class(const struct sites *sites, uint32_t first_word) {
    if (first_word == SNAPSHOT_NONE) return NULL;
    const char **name = &sites->classes[first_word];
    if (!*name)
        *name = symbols_class(sites->symbols,
                              sites_address(sites, sites->snapshot->first_words.at[first_word]));
    if (!*name) *name = "";
    return **name ? *name : NULL;
}

void site_add_stack(GString *text, const struct sites *sites, uint32_t site, const char *indent) {
    struct address stack[SNAPSHOT_MAX_DEPTH];
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    symbols_list_frames(sites->symbols, stack, site_stack(sites, site, stack), frames);
    for (guint i = 0; i < frames->len; i++) {
        const struct frame *frame = frames->pdata[i];
        g_autoptr(GString) line = g_string_new(indent);
        if (frame->function) g_string_append_printf(line, "%s at ", frame->short_function);
        if (frame->address.module)
            origin_add_file(line, origin_at(frame));
        else
            g_string_append_printf(line, "0x%" PRIx64 ", in no module", frame->address.offset);
        if (frame->file) g_string_append_printf(line, ":%" PRIu32, frame->line);
        escape_for_terminal(text, line->str);
        g_string_append_c(text, '\n');
    }
    if (site_record(sites, site)->traits & SNAPSHOT_SITE_CUT)
        g_string_append_printf(text, "%s(its callers did not fit in depot_size)\n", indent);
}

void origin_add_file(GString *text, struct origin origin) {
    if (origin.is_driver) g_string_append(text, "driver:");
    if (origin.file)
        g_string_append(text, origin.file);
    else if (origin.frame && origin.frame->address.module->is_generated)
        g_string_append(text, origin.frame->address.module->name);
    else if (origin.frame)
        g_string_append_printf(text, "%s+0x%" PRIx64, origin.frame->address.module->name,
                               origin.frame->address.offset);
    else
        g_string_append(text, "Undetermined");
}

bool module_add_advice(GString *text, const struct module *module) {
    if (module->missing_dwo) {
        g_string_append_printf(text,
                               "%s lacks .dwo files, such as %s, so a line may be one inside an "
                               "inlined call; put them back where they were built",
                               module->path, module->missing_dwo);
        return true;
    }
    if (module->unsure_site) {
        g_string_append_printf(text,
                               "in %s, the line of a site in %s may be another of those "
                               "functions'; link without --icf, and give gcc -fno-ipa-icf",
                               module->path, module->unsure_site);
        return true;
    }
    enum module_state state = module->lacks_types ? module->state_of_files : module->state;
    if (state == MODULE_UNOPENED || state == MODULE_HAS_LINES) return false;
    g_string_append(text, module->path);
    if (state == MODULE_CHANGED)
        g_string_append(text, " has been rebuilt since the snapshot and was not used");
    else if (state == MODULE_MISSING)
        g_string_append(text, " was not found");
    else
        g_string_append(text, " has no debug information");
    if (module->lacks_types && module->state == MODULE_HAS_LINES)
        g_string_append(text, ", so its types are unknown, though the snapshot kept its names");
    if (*module->build_id)
        g_string_append_printf(text, "; give --debug-dir a directory that has build id %s",
                               module->build_id);
    else
        g_string_append(text, "; build it with -g and link it with -Wl,--build-id");
    return true;
}
