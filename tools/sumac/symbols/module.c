#include "symbols/module.h"

#include "binary/elf_file.h"
#include "binary/type_index.h"
#include "format/libraries.h"
#include "symbols/kept.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>

static void free_frames(void *innermost) {
    for (const struct frame *frame = innermost, *next; frame; frame = next) {
        next = frame->inlined_in;
        g_free((void *)frame);
    }
}

struct module *module_new(struct search *search, const char *path, const char *build_id) {
    struct module *module = g_new0(struct module, 1);
    module->path = g_strdup(path);
    module->name = g_path_get_basename(path);
    module->traits = library_traits(path);
    module->build_id = g_strdup(build_id);
    module->frames = g_hash_table_new_full(address_hash, address_equal, NULL, free_frames);
    module->twins = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    module->search = search;
    return module;
}

void module_free(void *pointer) {
    struct module *module = pointer;
    g_hash_table_unref(module->frames);
    g_hash_table_unref(module->twins);
    g_clear_pointer(&module->kept, kept_free);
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
    free(module->real_path);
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

static uint64_t time_of(const struct elf_file *file) {
    struct stat status;
    if (!file || fstat(file->descriptor, &status) != 0) return 0;
    return (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

/* With no build id, only a file's time can show that it is another build. */
static bool has_other_time(const struct module *module) {
    if (*module->build_id || !module->binary) return false;
    if (module->modified_ns) return time_of(module->binary) != module->modified_ns;
    return module->seen_ns && time_of(module->binary) > module->seen_ns;
}

static enum module_state open_files(struct module *module) {
    bool changed = false;
    module->binary = search_binary(module->search, module->path, module->build_id, &changed);
    if (has_other_time(module)) {
        g_clear_pointer(&module->binary, elf_file_close);
        return MODULE_CHANGED;
    }
    open_dwarf(module);
    if (!module->debug_file) module->embedded_symbols = elf_file_open_embedded(module->binary);
    if (module->debug) return MODULE_HAS_LINES;
    if (module->binary) return MODULE_NO_LINES;
    return changed ? MODULE_CHANGED : MODULE_MISSING;
}

static bool prefers_kept(const struct module *module) {
    return module->kept && (is_richer(module->kept->richness, module->richness) ||
                            (!module->binary && !module->debug));
}

static void settle_state(struct module *module) {
    module->state = !prefers_kept(module)              ? module->state_of_files
                    : module->kept->richness.has_lines ? MODULE_HAS_LINES
                                                       : MODULE_NO_LINES;
}

void module_open(struct module *module) {
    if (module->state != MODULE_UNOPENED) return;
    module->state_of_files = open_files(module);
    module->table =
        symbol_table_new(module->binary, module->debug_file ?: module->embedded_symbols);
    module->richness = (struct richness){module->debug, symbol_table_count(module->table)};
    settle_state(module);
}

struct type_index *module_types(struct module *module) {
    module_open(module);
    module->lacks_types = !module->debug && module->kept && module->kept->richness.has_lines;
    if (module->debug && !module->types)
        module->types = type_index_new(module->dwarf, module->shared_dwarf);
    return module->types;
}

void module_take_kept(struct module *module, struct kept *kept) {
    g_clear_pointer(&module->kept, kept_free);
    module->kept = kept;
    if (module->state != MODULE_UNOPENED) settle_state(module);
}

const struct kept *module_kept(struct module *module) {
    module_open(module);
    return prefers_kept(module) ? module->kept : NULL;
}

const struct kept *module_kept_for(struct address return_address) {
    struct module *module = return_address.module;
    const struct kept *kept = module->kept;
    if (!kept || module_kept(module)) return kept;
    if (!module->debug || !kept->richness.has_lines || kept->missing_dwo) return NULL;
    const struct unit *unit = unit_at(module->debug, return_address.offset - 1);
    return unit && unit->missing_dwo ? kept : NULL;
}

const struct symbol *module_variable_at(struct module *module, uint64_t offset, bool is_tls) {
    if (!module) return NULL;
    const struct kept *kept = module_kept(module);
    const struct symbol *symbol =
        kept ? ranges_find(is_tls ? kept->thread_locals : kept->variables, offset) : NULL;
    if (!symbol)
        symbol = is_tls ? thread_local_at(module->table, offset) : symbol_at(module->table, offset);
    return symbol && !symbol->is_function ? symbol : NULL;
}

bool module_tls_offset(struct module *module, int64_t *offset) {
    const struct kept *kept = module_kept(module);
    if (!kept) return elf_file_tls_offset(module->binary ?: module->debug_file, offset);
    *offset = kept->tls_offset;
    return kept->has_tls;
}

uint64_t module_entry(struct module *module) {
    GElf_Ehdr header;
    module_open(module);
    if (module->binary && gelf_getehdr(module->binary->elf, &header)) return header.e_entry;
    return module->kept ? module->kept->entry : 0;
}

uint64_t module_modified_ns(struct module *module) {
    module_open(module);
    return time_of(module->binary);
}

uint64_t function_size_at(struct address return_address) {
    struct module *module = return_address.module;
    module_open(module);
    if (module->binary) return elf_file_function_size(module->binary, return_address.offset - 1);
    const struct kept_call *call = kept_call_at(module->kept, return_address);
    return call ? call->function_size : 0;
}
