#include "report/views/comparison/matching.h"

#include <inttypes.h>

static bool is_in_both(const struct sites *const both[SIDES], const struct module *module) {
    int found = 0;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct sites *sites = both[side];
        size_t i = 0, count = sites->snapshot->modules.count;
        while (i < count && strcmp(sites->modules[i]->build_id, module->build_id) != 0) i++;
        found += i < count;
    }
    return *module->build_id && found == SIDES;
}

/* A compiler numbers a function's lambdas, unnamed types and clones, so adding one renames the
 * rest. These are gcc's, clang's and Rust's forms. */
static void add_without_numbers(GString *key, const char *function) {
    static GRegex *numbers;
    if (!numbers)
        numbers = g_regex_new("#\\d+(?=\\})|(?<=\\$_)\\d+|(?<='lambda|'unnamed)\\d+|\\.\\d+\\b",
                              G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(numbers, function, -1, 0, "", 0, NULL);
    g_string_append(key, plain ?: function);
}

/* Code with no names matches by its offset in the same build, and otherwise only by its module. */
char *matching_key(const struct sites *const sites[SIDES], struct origin origin, bool *is_unnamed) {
    const struct frame *frame = origin.frame;
    const struct module *module = frame ? frame->address.module : NULL;
    GString *key = g_string_new(
        origin.file ? strrchr(origin.file, '/') ? strrchr(origin.file, '/') + 1 : origin.file : "");
    g_string_append_printf(key, "\n%s\n", origin.gpu_kind ?: "");
    *is_unnamed = false;
    if (frame && frame->short_function)
        add_without_numbers(key, frame->short_function);
    else if (!origin.file && module && is_in_both(sites, module))
        g_string_append_printf(key, "%s+%" PRIx64, module->build_id, frame->address.offset);
    else if ((*is_unnamed = !origin.file && module))
        g_string_append_printf(key, "\n%s", module->is_program ? "" : module->name);
    return g_string_free(key, false);
}

static bool has_lines_in(const struct sites *sites, const struct module *module) {
    for (size_t i = 0; i < sites->snapshot->modules.count; i++) {
        const struct module *other = sites->modules[i];
        bool is_same = module->is_program ? other->is_program : !strcmp(other->name, module->name);
        if (is_same && other->state == MODULE_HAS_LINES) return true;
    }
    return false;
}

static bool lacks_names(const struct sites *const sites[SIDES], enum side side,
                        const struct module *module) {
    if (is_in_both(sites, module)) return false;
    if (module->state == MODULE_NO_LINES)
        return has_lines_in(sites[side == OLD ? NEW : OLD], module);
    return module->state == MODULE_MISSING || module->state == MODULE_CHANGED;
}

void matching_warn(const struct sites *const sites[SIDES], GPtrArray *warnings) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (enum side side = OLD; side < SIDES; side++)
        for (size_t i = 0; i < sites[side]->snapshot->modules.count; i++)
            if (lacks_names(sites, side, sites[side]->modules[i]))
                advise_on_module(warnings, seen, sites[side]->modules[i]);
}

void matching_advise(const struct sites *const sites[SIDES], enum side side, GPtrArray *notes) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < sites[side]->snapshot->modules.count; i++)
        if (!is_in_both(sites, sites[side]->modules[i]))
            advise_on_module(notes, seen, sites[side]->modules[i]);
}
