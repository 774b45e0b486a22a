#include "symbols/find_line.h"

#include "binary/search.h"
#include "common/messages.h"
#include "symbols/tail_calls.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct query {
    const char *file;
    uint32_t line;
    GArray *ranges;
    bool saw_file;
    uint32_t next_line; /* the first line after `line` that has code, or 0 */

    struct unit *unit;
    GHashTable *names; /* the unit's spellings of the file, compared by pointer */
};

static bool path_ends_with(const char *path, const char *end) {
    if (!g_str_has_suffix(path, end)) return false;
    size_t start = strlen(path) - strlen(end);
    return start == 0 || path[start - 1] == '/';
}

static void find_names(struct query *query) {
    g_hash_table_remove_all(query->names);
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(&query->unit->lines, &files, &count) != 0) return;
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL);
        g_autofree char *path = name ? unit_full_path(query->unit, name) : NULL;
        if (path && path_ends_with(path, query->file)) g_hash_table_add(query->names, (void *)name);
    }
}

static bool is_the_line(struct query *query, const char *file, uint32_t line) {
    if (!g_hash_table_contains(query->names, file)) return false;
    query->saw_file = true;
    if (line > query->line && (!query->next_line || line < query->next_line))
        query->next_line = line;
    return line == query->line;
}

static void add_rows(struct query *query) {
    const struct line_table *table = unit_line_table(query->unit);
    for (guint i = 0; i < table->sequences->len; i++) {
        const struct line_sequence *sequence =
            &g_array_index(table->sequences, struct line_sequence, i);
        const struct line_row *row = line_rows(table, sequence), *end = row + sequence->count;
        for (; row < end; row++) {
            struct code_range range = {row->address,
                                       row + 1 < end ? row[1].address : sequence->range.end};
            if (range.start < range.end &&
                is_the_line(query, unit_file(query->unit, row->file), row->line))
                g_array_append_val(query->ranges, range);
        }
    }
}

/* Adds the ranges of the calls that were inlined from the line. `is_kept` says whether `parent` is
 * in a function that the linker kept. In a function that --gc-sections dropped, the addresses of
 * inlined calls belong to other code. */
static void add_inlined_calls(struct query *query, Dwarf_Die *parent, bool is_kept) {
    Dwarf_Die child;
    FOR_EACH_CHILD(&child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && is_kept) {
            uint32_t line = 0;
            const char *file = unit_call_line(query->unit, &child, &line);
            struct code_range range;
            if (is_the_line(query, file, line)) die_add_ranges(&child, query->ranges, &range);
        }
        add_inlined_calls(query, &child,
                          tag == DW_TAG_subprogram ? unit_keeps_function(query->unit, &child)
                                                   : is_kept);
    }
}

static void merge_neighbours(GArray *ranges) {
    ranges_sort(ranges);
    struct code_range *all = (struct code_range *)ranges->data;
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++) {
        if (kept && all[i].start <= all[kept - 1].end)
            all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(ranges, kept);
}

static struct module *open_binary(struct symbols *symbols, const char *path, GError **error) {
    g_autofree char *from_here = game_root_find(path);
    struct elf_file *file = elf_file_open(from_here);
    if (!file) {
        fail_with(error, "%s cannot be read as a program or a library", path);
        return NULL;
    }
    struct module *module = symbols_module(symbols, path, file->build_id, 0, false);
    elf_file_close(file);
    module_open(module);
    if (module->debug) return module;
    fail_with(error, "%s has no debug information; build it with -g, or give --debug-dir", path);
    return NULL;
}

static bool check_found(const struct query *query, const char *binary, GError **error) {
    if (query->ranges->len) return true;
    if (!query->saw_file) return fail_with(error, "%s has no code from %s", binary, query->file);
    if (!query->next_line)
        return fail_with(error, "%s has no code from %s at line %" PRIu32 " or after it", binary,
                         query->file, query->line);
    return fail_with(error,
                     "%s has no code from %s:%" PRIu32 "; the next line with code is %" PRIu32,
                     binary, query->file, query->line, query->next_line);
}

GArray *find_line(const char *binary, const char *file_and_line, GError **error) {
    g_autoptr(Symbols) symbols = symbols_new(NULL);
    struct module *module = open_binary(symbols, binary, error);
    if (!module) return NULL;
    const char *colon = strrchr(file_and_line, ':');
    uint32_t line = strtoul(colon + 1, NULL, 10);
    g_autofree char *path = g_strndup(file_and_line, colon - file_and_line);
    const char *file = path;
    /* A path from __FILE__ may be relative to an unknown build directory. */
    while (g_str_has_prefix(file, "./") || g_str_has_prefix(file, "../"))
        file = strchr(file, '/') + 1;

    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct code_range));
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    struct query query = {.file = file, .line = line, .ranges = ranges, .names = names};
    for (guint i = 0; i < module->debug->units->len; i++) {
        query.unit = module->debug->units->pdata[i];
        find_names(&query);
        if (!g_hash_table_size(names)) continue;
        add_rows(&query);
        add_inlined_calls(&query, &query.unit->tree, false);
    }
    if (!check_found(&query, binary, error)) return NULL;
    add_calls_of_tail_callers(module, ranges);
    merge_neighbours(ranges);
    return g_steal_pointer(&ranges);
}

void warn_if_line_is_missing(const char *program, const char *where) {
    if (!strchr(where, ':')) return;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) ranges = find_line(program, where, &error);
    if (!ranges) print_message("%s\nIts libraries will be searched as it runs.", error->message);
}
