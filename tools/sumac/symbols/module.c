#include "symbols/module.h"

#include "binary/type_index.h"
#include "binary/zstd_sections.h"
#include "format/libraries.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>

static void free_frames(void *innermost) {
    for (const struct frame *frame = innermost, *next; frame; frame = next) {
        next = frame->inlined_in;
        g_free((void *)frame);
    }
}

static guint hash_address(const void *pointer) {
    const struct address *address = pointer;
    return (guint)address->offset + address->twin;
}

static gboolean addresses_are_equal(const void *left, const void *right) {
    const struct address *a = left, *b = right;
    return a->offset == b->offset && a->twin == b->twin;
}

struct module *module_new(struct search *search, const char *path, const char *build_id) {
    struct module *module = g_new0(struct module, 1);
    module->path = g_strdup(path);
    module->name = g_path_get_basename(path);
    module->traits = library_traits(path);
    module->build_id = g_strdup(build_id);
    module->frames = g_hash_table_new_full(hash_address, addresses_are_equal, NULL, free_frames);
    module->twins = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    module->search = search;
    return module;
}

void module_free(void *pointer) {
    struct module *module = pointer;
    g_hash_table_unref(module->frames);
    g_hash_table_unref(module->twins);
    debug_info_free(module->debug);
    type_index_free(module->types);
    if (module->table) symbol_table_free(module->table);
    dwarf_end(module->dwarf);
    dwarf_end(module->shared_dwarf);
    elf_file_close(module->binary);
    elf_file_close(module->debug_file);
    elf_file_close(module->shared_debug_file);
    elf_file_close(module->embedded_symbols);
    elf_file_close(module->expanded);
    elf_file_close(module->shared_expanded);
    g_free(module->path);
    g_free(module->name);
    g_free(module->build_id);
    g_free(module);
}

static Dwarf *begin_dwarf(const struct elf_file *file, struct elf_file **expanded) {
    *expanded = zstd_sections_expand(file);
    return dwarf_begin_elf((*expanded ?: file)->elf, DWARF_C_READ, NULL);
}

/* Returns false if the DWARF refers to a dwz file that cannot be found. It must not be used then,
 * because libdw would open any file of that name without checking its build id. */
static bool attach_shared_dwarf(struct module *module, const struct elf_file *file) {
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(module->dwarf, &name, &id);
    if (id_size <= 0) return true;
    g_autofree char *hex = build_id_in_hex(id, (size_t)id_size);
    module->shared_debug_file = search_shared_debug_file(module->search, file, name, hex);
    if (!module->shared_debug_file) return false;
    module->shared_dwarf = begin_dwarf(module->shared_debug_file, &module->shared_expanded);
    dwarf_setalt(module->dwarf, module->shared_dwarf);
    return module->shared_dwarf;
}

static void open_dwarf(struct module *module) {
    const struct elf_file *file = module->binary;
    if (!file || !elf_file_has_dwarf(file))
        file = module->debug_file =
            search_debug_file(module->search, module->path, module->build_id, file);
    if (file) module->dwarf = begin_dwarf(file, &module->expanded);
    if (module->dwarf && attach_shared_dwarf(module, file))
        module->debug = debug_info_new(module->dwarf);
}

/* With no build id, only a file's time can tell that it is another build. */
static bool is_newer_than_snapshot(const struct module *module) {
    struct stat status;
    return !*module->build_id && module->seen_ns && module->binary &&
           fstat(module->binary->descriptor, &status) == 0 &&
           (double)status.st_mtim.tv_sec * 1e9 + (double)status.st_mtim.tv_nsec >
               (double)module->seen_ns;
}

void module_open(struct module *module) {
    if (module->state != MODULE_UNOPENED) return;
    bool changed = false;
    module->binary = search_binary(module->search, module->path, module->build_id, &changed);
    if (is_newer_than_snapshot(module)) {
        g_clear_pointer(&module->binary, elf_file_close);
        module->state = MODULE_CHANGED;
        module->table = symbol_table_new(NULL, NULL);
        return;
    }
    open_dwarf(module);
    if (!module->debug_file) module->embedded_symbols = elf_file_open_embedded(module->binary);
    module->table =
        symbol_table_new(module->binary, module->debug_file ?: module->embedded_symbols);
    if (module->debug)
        module->state = MODULE_HAS_LINES;
    else if (module->binary)
        module->state = MODULE_NO_LINES;
    else
        module->state = changed ? MODULE_CHANGED : MODULE_MISSING;
}

struct type_index *module_types(struct module *module) {
    module_open(module);
    if (module->debug && !module->types)
        module->types = type_index_new(module->dwarf, module->shared_dwarf);
    return module->types;
}
