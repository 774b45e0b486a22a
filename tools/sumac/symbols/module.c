#include "symbols/module.h"

#include "symbols/pattern.h"

#include <elfutils/libdwelf.h>
#include <string.h>

static GHashTable *frame_table_new(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, known_frames_free);
}

static void module_free(void *pointer) {
    struct module *module = pointer;
    g_hash_table_unref(module->frames);
    debug_info_free(module->debug);
    if (module->table) symbol_table_free(module->table);
    dwarf_end(module->dwarf);
    dwarf_end(module->shared_dwarf);
    elf_file_close(module->binary);
    elf_file_close(module->debug_file);
    elf_file_close(module->shared_debug_file);
    g_free(module);
}

struct symbols *symbols_new(const struct symbol_options *options) {
    struct symbols *symbols = g_new0(struct symbols, 1);
    symbols->search = search_new(options);
    symbols->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free);
    symbols->nowhere.frames = frame_table_new();
    symbols->skip = g_ptr_array_new_with_free_func(pattern_free);
    symbols->texts = g_string_chunk_new(1 << 16);
    symbols->names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return symbols;
}

void symbols_free(struct symbols *symbols) {
    if (!symbols) return;
    g_hash_table_unref(symbols->names);
    g_string_chunk_free(symbols->texts);
    g_ptr_array_unref(symbols->skip);
    g_hash_table_unref(symbols->nowhere.frames);
    g_hash_table_unref(symbols->modules);
    search_free(symbols->search);
    g_free(symbols);
}

const char *symbols_keep(struct symbols *symbols, char *text) {
    const char *kept = g_string_chunk_insert_const(symbols->texts, text);
    g_free(text);
    return kept;
}

struct module *symbols_module(struct symbols *symbols, const char *path, const uint8_t *build_id,
                              size_t build_id_size, bool is_program) {
    const char *hex = symbols_keep(symbols, build_id_in_hex(build_id, build_id_size));
    g_autofree char *key = g_strconcat(hex, " ", path, NULL);
    struct module *module = g_hash_table_lookup(symbols->modules, key);
    if (!module) {
        module = g_new0(struct module, 1);
        module->info.path = symbols_keep(symbols, g_strdup(path));
        module->info.name = symbols_keep(symbols, g_path_get_basename(path));
        module->info.build_id = hex;
        module->frames = frame_table_new();
        g_hash_table_insert(symbols->modules, g_steal_pointer(&key), module);
    }
    if (is_program) {
        module->is_program = true;
        symbols->program = module;
    }
    return module;
}

const struct module_info *module_info(const struct module *module) {
    return &module->info;
}

/* False if the debug file needs a shared one that is not to be had: left to itself, libdw would
 * take whichever file has the name. */
static bool attach_shared_dwarf(struct symbols *symbols, struct module *module,
                                const struct elf_file *file) {
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(module->dwarf, &name, &id);
    if (id_size <= 0) return true;
    g_autofree char *hex = build_id_in_hex(id, (size_t)id_size);
    module->shared_debug_file = search_shared_debug_file(symbols->search, file, name, hex);
    if (!module->shared_debug_file) return false;
    module->shared_dwarf = dwarf_begin_elf(module->shared_debug_file->elf, DWARF_C_READ, NULL);
    dwarf_setalt(module->dwarf, module->shared_dwarf);
    return module->shared_dwarf;
}

static void open_dwarf(struct symbols *symbols, struct module *module) {
    const struct elf_file *file = module->binary;
    if (!file || !elf_file_has_dwarf(file))
        file = module->debug_file = search_debug_file(symbols->search, &module->info, file);
    if (file) module->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (module->dwarf && attach_shared_dwarf(symbols, module, file))
        module->debug = debug_info_new(module->dwarf);
}

void module_open(struct symbols *symbols, struct module *module) {
    if (module->info.state != MODULE_UNOPENED) return;
    bool changed = false;
    module->binary = search_binary(symbols->search, &module->info, &changed);
    open_dwarf(symbols, module);
    module->table = symbol_table_new(module->binary, module->debug_file);
    if (module->debug)
        module->info.state = MODULE_HAS_LINES;
    else if (module->binary)
        module->info.state = MODULE_NO_LINES;
    else
        module->info.state = changed ? MODULE_CHANGED : MODULE_MISSING;
}
