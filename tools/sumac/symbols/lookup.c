#include "symbols/lookup.h"

#include "binary/names.h"
#include "binary/type_info.h"
#include "symbols/kept.h"
#include "symbols/twins.h"

#include <string.h>

struct names {
    const char *whole, *shortened;
    bool is_rusts_own;
};

/* `symbol` becomes a key of the cache, so it must last as long as its module. */
static const struct names *names_of(struct symbols *symbols, const char *symbol) {
    struct names *names = g_hash_table_lookup(symbols->names, symbol);
    if (names) return names;
    names = g_new(struct names, 1);
    names->whole = symbols_intern(symbols, name_demangle(symbol));
    names->shortened = symbols_intern(symbols, name_shorten(names->whole));
    names->is_rusts_own = name_is_rusts_own(symbol, names->shortened);
    g_hash_table_insert(symbols->names, (void *)symbol, names);
    return names;
}

static struct cached_frame *frame_new(struct symbols *symbols, struct address address,
                                      const char *symbol, struct cached_frame *inlined_in) {
    struct cached_frame *cached = g_new0(struct cached_frame, 1);
    cached->frame.address = address;
    cached->frame.inlined_in = inlined_in ? &inlined_in->frame : NULL;
    if (symbol) {
        const struct names *names = names_of(symbols, symbol);
        cached->frame.symbol = symbol;
        cached->frame.function = names->whole;
        cached->frame.short_function = names->shortened;
        cached->frame.is_rusts_own = names->is_rusts_own;
    }
    return cached;
}

static const char *intern_path(struct symbols *symbols, struct unit *unit, const char *file) {
    return file ? symbols_intern(symbols, unit_full_path(unit, file)) : NULL;
}

/* In DWARF, gcc gives a static function or a lambda only its bare name, so the qualified name is
 * taken from the symbol table. Otherwise DWARF is more reliable, because the linker may have merged
 * identical functions under one symbol. */
static const char *outermost_symbol(Dwarf_Die *function, const struct symbol *symbol) {
    const char *name = function ? die_symbol(function) : NULL;
    if (!symbol || !symbol->is_function) return name;
    bool gains_scope =
        name && !g_str_has_prefix(name, "_Z") && g_str_has_prefix(symbol->name, "_Z");
    return !name || gains_scope ? symbol->name : name;
}

/* Adds a frame for each call that is inlined in `outermost` at its address, and gives each frame
 * its line. Returns the innermost frame. `function` may be NULL. */
static struct cached_frame *add_lines(struct symbols *symbols, struct cached_frame *outermost,
                                      struct unit *unit, Dwarf_Die *function) {
    struct cached_frame *cached = outermost;
    struct address address = outermost->frame.address;
    uint64_t call = address.offset - 1;
    for (Dwarf_Die scope = function ? *function : (Dwarf_Die){0};
         function && die_enter_inlined(&scope, call);) {
        const char *file = unit_call_line(unit, &scope, &cached->frame.line);
        cached->frame.file = intern_path(symbols, unit, file);
        cached = frame_new(symbols, address, die_symbol(&scope), cached);
    }
    cached->frame.file =
        intern_path(symbols, unit, unit_line_at(unit, function, call, &cached->frame.line));
    return cached;
}

/* Resolves an address from the names that snapshots have kept. Returns NULL if the module's files
 * must be used instead. If the files say less than the kept names, but no snapshot kept this
 * address, the module takes the state of its files. The user then hears that the files are
 * lacking. */
static struct cached_frame *resolve_kept(struct symbols *symbols, struct address address) {
    const struct kept *kept = module_kept_for(address);
    if (!kept) return NULL;
    const struct kept_call *call = kept_call_at(kept, address);
    struct cached_frame *cached = NULL;
    for (guint i = 0; call && i < call->frames->len; i++) {
        const struct kept_frame *frame = &g_array_index(call->frames, struct kept_frame, i);
        cached = frame_new(symbols, address, frame->symbol, cached);
        cached->frame.file = frame->file;
        cached->frame.line = frame->line;
    }
    if (!cached) address.module->state = address.module->state_of_files;
    if (kept->missing_dwo) address.module->missing_dwo = kept->missing_dwo;
    return cached;
}

/* Resolves an address from the module's files. If `name` is NULL, the function is named from those
 * files too. */
static struct cached_frame *resolve_plain(struct symbols *symbols, struct address address,
                                          const char *name) {
    struct module *module = address.module;
    uint64_t call = address.offset - 1;
    struct unit *unit = module->debug ? unit_at(module->debug, call) : NULL;
    if (unit && unit->missing_dwo) module->missing_dwo = unit->missing_dwo;
    Dwarf_Die found, *function = unit && unit_function_at(unit, call, &found) ? &found : NULL;
    struct cached_frame *outermost = frame_new(
        symbols, address, name ?: outermost_symbol(function, symbol_at(module->table, call)), NULL);
    return unit ? add_lines(symbols, outermost, unit, function) : outermost;
}

static bool has_inlined_call(struct module *module, uint64_t call) {
    struct unit *unit = unit_at(module->debug, call);
    Dwarf_Die scope;
    return unit && unit_function_at(unit, call, &scope) && die_enter_inlined(&scope, call);
}

/* A twin that the compiler folded has no lines, and a twin that lld folded has lost the lines of
 * its inlined calls. In both cases the frame gets the line on which the function is declared. */
static struct cached_frame *resolve_twin(struct symbols *symbols, struct address address,
                                         const struct twin *twin) {
    if (!twin->unit) return resolve_plain(symbols, address, twin->symbol);
    Dwarf_Die function = twin->function;
    uint64_t call = address.offset - 1;
    struct cached_frame *outermost = frame_new(symbols, address, twin->symbol, NULL);
    if (dwarf_haspc(&function, call) > 0 ||
        (die_has_code(&function) && !has_inlined_call(address.module, call)))
        return add_lines(symbols, outermost, twin->unit, &function);
    int line = 0;
    dwarf_decl_line(&function, &line);
    outermost->frame.line = (uint32_t)line;
    outermost->frame.file = intern_path(symbols, twin->unit, unit_decl_file(twin->unit, &function));
    return outermost;
}

static const char *twins_name(struct symbols *symbols, const GArray *twins, guint index) {
    return names_of(symbols, g_array_index(twins, struct twin, index).symbol)->shortened;
}

static bool is_standard(struct symbols *symbols, const GArray *twins, guint index) {
    const struct names *names = names_of(symbols, g_array_index(twins, struct twin, index).symbol);
    return names->is_rusts_own || g_str_has_prefix(names->shortened, "std::");
}

/* Resolves an address that may be in any of several twins. The frame is named "a or b (identical
 * code)", and has the lines of `a`. If possible `a` is not the standard library's, since the frame
 * would then be skipped as a site. */
static struct cached_frame *resolve_any_twin(struct symbols *symbols, struct address address) {
    enum { MOST_NAMED = 3 };
    const GArray *twins = twins_at(address);
    guint shown = 0;
    while (shown + 1 < twins->len && is_standard(symbols, twins, shown)) shown++;
    GString *name = g_string_new(twins_name(symbols, twins, shown));
    for (guint i = 1; i < MIN(twins->len, MOST_NAMED); i++)
        g_string_append_printf(name, " or %s",
                               twins_name(symbols, twins, (shown + i) % twins->len));
    if (twins->len > MOST_NAMED)
        g_string_append_printf(name, " or %u more", twins->len - MOST_NAMED);
    g_string_append(name, " (identical code)");

    struct cached_frame *innermost =
        resolve_kept(symbols, address)
            ?: resolve_twin(symbols, address, &g_array_index(twins, struct twin, shown));
    struct frame *outermost = &innermost->frame;
    while (outermost->inlined_in) outermost = (struct frame *)outermost->inlined_in;
    outermost->function = outermost->short_function =
        symbols_intern(symbols, g_string_free(name, false));
    return innermost;
}

static struct cached_frame *resolve(struct symbols *symbols, struct address address) {
    if (!address.module) return frame_new(symbols, address, NULL, NULL);
    module_open(address.module);
    if (address.twin == ANY_TWIN && twins_at(address)) return resolve_any_twin(symbols, address);
    struct cached_frame *kept = resolve_kept(symbols, address);
    if (kept) return kept;
    const struct twin *twin = twin_of(address);
    return twin ? resolve_twin(symbols, address, twin) : resolve_plain(symbols, address, NULL);
}

const struct frame *symbols_frame(struct symbols *symbols, struct address return_address) {
    struct module *module = return_address.module ? return_address.module : symbols->no_module;
    struct cached_frame *cached = g_hash_table_lookup(module->frames, &return_address);
    if (!cached) {
        cached = resolve(symbols, return_address);
        g_hash_table_insert(module->frames, &cached->frame.address, cached);
    }
    return &cached->frame;
}

struct address symbols_script_address(struct symbols *symbols, const char *file, uint32_t line) {
    char *key = g_strdup_printf("%s:%u", file, line);
    void *offset = g_hash_table_lookup(symbols->script_lines, key)
                       ?: GUINT_TO_POINTER(g_hash_table_size(symbols->script_lines) + 1);
    struct address address = {symbols->scripts, GPOINTER_TO_UINT(offset), NO_TWINS};
    if (g_hash_table_insert(symbols->script_lines, key, offset)) {
        struct cached_frame *cached = frame_new(symbols, address, NULL, NULL);
        cached->frame.file = symbols_intern(symbols, g_strdup(file));
        cached->frame.line = line;
        g_hash_table_insert(symbols->scripts->frames, &cached->frame.address, cached);
    }
    return address;
}

struct address symbols_generated_address(struct symbols *symbols, const char *name) {
    name = symbols_intern(symbols, g_strdup(name));
    void *offset = g_hash_table_lookup(symbols->generated_names, name)
                       ?: GUINT_TO_POINTER(g_hash_table_size(symbols->generated_names) + 1);
    struct address address = {symbols->generated, GPOINTER_TO_UINT(offset), NO_TWINS};
    if (g_hash_table_insert(symbols->generated_names, (void *)name, offset)) {
        struct cached_frame *cached = frame_new(symbols, address, NULL, NULL);
        cached->frame.function = cached->frame.short_function = name;
        g_hash_table_insert(symbols->generated->frames, &cached->frame.address, cached);
    }
    return address;
}

const void *frame_function(struct symbols *symbols, const struct frame *frame) {
    struct cached_frame *cached = (struct cached_frame *)frame;
    if (!frame->function) return frame;
    if (!cached->function) {
        g_autofree char *file = g_path_get_basename(frame->file ?: "");
        cached->function = symbols_intern(symbols, g_strconcat(frame->function, "\n", file, NULL));
    }
    return cached->function;
}

const char *symbols_short_name(struct symbols *symbols, const struct symbol *symbol) {
    return names_of(symbols, symbol->name)->shortened;
}

const char *symbols_variable(struct symbols *symbols, struct address address, uint64_t *within) {
    const struct symbol *symbol = module_variable_at(address.module, address.offset, false);
    if (!symbol) return NULL;
    *within = address.offset - symbol->range.start;
    return symbols_short_name(symbols, symbol);
}

char *vtable_symbol_at(struct address vtable) {
    struct module *module = vtable.module;
    if (!module) return NULL;
    const struct kept *kept = module_kept(module);
    const struct symbol *symbol = kept ? ranges_find(kept->vtables, vtable.offset) : NULL;
    /* An object points past its vtable's header. For a class with no methods that is the end of the
     * symbol, so look one byte earlier. */
    if (!symbol) symbol = module_variable_at(module, vtable.offset - 1, false);
    if (symbol) return g_str_has_prefix(symbol->name, "_ZTV") ? g_strdup(symbol->name) : NULL;
    return module->binary ? vtable_symbol_from_type_info(module->binary, vtable.offset) : NULL;
}

char *symbols_full_class(struct address vtable) {
    g_autofree char *mangled = vtable_symbol_at(vtable);
    if (!mangled) return NULL;
    static const char prefix[] = "vtable for ";
    g_autofree char *name = name_demangle(mangled);
    return g_str_has_prefix(name, prefix) ? g_strdup(name + strlen(prefix)) : NULL;
}

const char *symbols_class(struct symbols *symbols, struct address vtable) {
    g_autofree char *name = symbols_full_class(vtable);
    return name ? symbols_intern(symbols, name_shorten_class(name)) : NULL;
}
