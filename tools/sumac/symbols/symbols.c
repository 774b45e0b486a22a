#include "symbols/symbols.h"

#include "common/messages.h"
#include "symbols/pattern.h"

#include <string.h>

struct symbols *symbols_new(const struct search_options *options) {
    struct symbols *symbols = g_new0(struct symbols, 1);
    symbols->search = search_new(options);
    symbols->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free);
    symbols->no_module = module_new(symbols->search, "", "");
    symbols->scripts = module_new(symbols->search, "script", "");
    symbols->scripts->state = MODULE_HAS_LINES;
    symbols->generated = module_new(symbols->search, "generated code", "");
    symbols->generated->state = MODULE_HAS_LINES;
    symbols->generated->is_generated = true;
    symbols->generated_names = g_hash_table_new(g_str_hash, g_str_equal);
    symbols->script_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    symbols->wrappers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    symbols->skip = g_ptr_array_new_with_free_func(pattern_free);
    symbols->skip_used = g_hash_table_new(NULL, NULL);
    symbols->strings = g_string_chunk_new(1 << 16);
    symbols->names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return symbols;
}

void symbols_free(struct symbols *symbols) {
    g_hash_table_unref(symbols->names);
    g_string_chunk_free(symbols->strings);
    g_hash_table_unref(symbols->skip_used);
    g_ptr_array_unref(symbols->skip);
    g_hash_table_unref(symbols->wrappers);
    g_hash_table_unref(symbols->script_lines);
    g_hash_table_unref(symbols->generated_names);
    module_free(symbols->generated);
    module_free(symbols->scripts);
    module_free(symbols->no_module);
    g_hash_table_unref(symbols->modules);
    search_free(symbols->search);
    g_free(symbols);
}

bool symbols_skip(struct symbols *symbols, const char *patterns, GError **error) {
    g_auto(GStrv) list = g_strsplit(patterns, ";", -1);
    for (char **text = list; *text; text++) {
        if (!*g_strstrip(*text)) continue;
        struct pattern *pattern = pattern_parse(*text, false, error);
        if (!pattern) {
            g_prefix_error(error, "the skip pattern \"%s\" ", *text);
            return false;
        }
        bool is_new = true;
        for (guint i = 0; i < symbols->skip->len; i++)
            is_new &= strcmp(pattern_text(symbols->skip->pdata[i]), pattern_text(pattern)) != 0;
        if (is_new)
            g_ptr_array_add(symbols->skip, pattern);
        else
            pattern_free(pattern);
    }
    return true;
}

struct module *symbols_module(struct symbols *symbols, const char *path, const char *build_id,
                              uint64_t modified_ns, bool is_program) {
    g_autofree char *key =
        g_strdup_printf("%s %" G_GUINT64_FORMAT " %s", build_id, modified_ns, path);
    struct module *module = g_hash_table_lookup(symbols->modules, key);
    if (!module) {
        module = module_new(symbols->search, path, build_id);
        module->modified_ns = modified_ns;
        g_hash_table_insert(symbols->modules, g_steal_pointer(&key), module);
    }
    if (is_program) {
        module->is_program = true;
        symbols->program = module;
    }
    return module;
}

const char *symbols_intern(struct symbols *symbols, char *text) {
    const char *interned = g_string_chunk_insert_const(symbols->strings, text);
    g_free(text);
    return interned;
}

struct symbols *symbols_from_arguments(const struct search_options *options, char **skip,
                                       GError **error) {
    for (char **dir = options->debug_dirs; dir && *dir; dir++) {
        if (g_file_test(*dir, G_FILE_TEST_EXISTS)) continue;
        fail_with(error, "there is no %s to look for debug files in; check --debug-dir", *dir);
        return NULL;
    }
    g_autoptr(Symbols) symbols = symbols_new(options);
    for (; skip && *skip; skip++)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyser does not model g_autoptr. */
        if (!symbols_skip(symbols, *skip, error)) return NULL;
    return g_steal_pointer(&symbols);
}
