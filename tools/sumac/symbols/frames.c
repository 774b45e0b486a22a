/* What is at one address. */
#include "symbols/escape.h"
#include "symbols/module.h"
#include "symbols/names.h"
#include "symbols/type_info.h"

#include <inttypes.h>
#include <string.h>

struct names {
    const char *whole, *shortened;
};

/* `symbol` lives as long as its module. */
static const struct names *names_of(struct symbols *symbols, const char *symbol) {
    struct names *names = g_hash_table_lookup(symbols->names, symbol);
    if (names) return names;
    names = g_new(struct names, 1);
    names->whole = symbols_keep(symbols, name_demangle(symbol));
    names->shortened = symbols_keep(symbols, name_shorten(names->whole));
    g_hash_table_insert(symbols->names, (void *)symbol, names);
    return names;
}

static struct known_frame *frame_new(struct symbols *symbols, struct address address,
                                     const char *symbol, struct known_frame *inlined_in) {
    struct known_frame *known = g_new0(struct known_frame, 1);
    known->frame.address = address;
    known->frame.inlined_in = inlined_in ? &inlined_in->frame : NULL;
    if (symbol) {
        const struct names *names = names_of(symbols, symbol);
        known->frame.function = names->whole;
        known->frame.short_function = names->shortened;
    }
    return known;
}

void known_frames_free(void *innermost) {
    for (const struct frame *frame = innermost, *next; frame; frame = next) {
        next = frame->inlined_in;
        g_free((void *)frame);
    }
}

static const char *keep_path(struct symbols *symbols, struct unit *unit, const char *file) {
    return file ? symbols_keep(symbols, unit_full_path(unit, file)) : NULL;
}

/* gcc gives a static function or a lambda no mangled name in DWARF, so its scope comes from the
 * symbol table. Otherwise DWARF is the better source: a linker may have merged functions. */
static const char *outermost_symbol(Dwarf_Die *function, const struct symbol *symbol) {
    const char *name = function ? die_symbol(function) : NULL;
    if (!symbol || !symbol->is_function) return name;
    bool gains_scope =
        name && !g_str_has_prefix(name, "_Z") && g_str_has_prefix(symbol->name, "_Z");
    return !name || gains_scope ? symbol->name : name;
}

static struct known_frame *resolve(struct symbols *symbols, struct address address) {
    struct module *module = address.module;
    if (!module) return frame_new(symbols, address, NULL, NULL);
    module_open(symbols, module);
    uint64_t call = address.offset - 1;
    struct unit *unit = module->debug ? unit_at(module->debug, call) : NULL;
    Dwarf_Die scope;
    bool in_function = unit && unit_function_at(unit, call, &scope);

    const char *name =
        outermost_symbol(in_function ? &scope : NULL, symbol_at(module->table, call));
    struct known_frame *known = frame_new(symbols, address, name, NULL);
    while (in_function && die_enter_inlined(&scope, call)) {
        const char *file = unit_call_line(unit, &scope, &known->frame.line);
        known->frame.file = keep_path(symbols, unit, file);
        known = frame_new(symbols, address, die_symbol(&scope), known);
    }
    if (unit)
        known->frame.file = keep_path(symbols, unit, unit_line_at(unit, call, &known->frame.line));
    return known;
}

struct known_frame *known_frame_at(struct symbols *symbols, struct address return_address) {
    struct module *module = return_address.module ? return_address.module : &symbols->nowhere;
    void *key = GSIZE_TO_POINTER(return_address.offset);
    struct known_frame *known = g_hash_table_lookup(module->frames, key);
    if (known) return known;
    known = resolve(symbols, return_address);
    g_hash_table_insert(module->frames, key, known);
    return known;
}

const struct frame *symbols_frame(struct symbols *symbols, struct address return_address) {
    return &known_frame_at(symbols, return_address)->frame;
}

static const struct symbol *data_at(struct symbols *symbols, struct address address) {
    if (!address.module) return NULL;
    module_open(symbols, address.module);
    const struct symbol *symbol = symbol_at(address.module->table, address.offset);
    return symbol && !symbol->is_function ? symbol : NULL;
}

const char *symbols_variable(struct symbols *symbols, struct address address, uint64_t *within) {
    const struct symbol *symbol = data_at(symbols, address);
    if (!symbol) return NULL;
    *within = address.offset - symbol->range.start;
    return names_of(symbols, symbol->name)->shortened;
}

const char *symbols_class(struct symbols *symbols, struct address vtable) {
    /* The pointer is past the vtable's header, and so at its very end if there are no methods. */
    struct address inside = {vtable.module, vtable.offset - 1};
    const struct symbol *symbol = data_at(symbols, inside);
    g_autofree char *from_type_info = NULL;
    if (!symbol && vtable.module && vtable.module->binary)
        from_type_info = vtable_symbol_from_type_info(vtable.module->binary, vtable.offset);
    const char *mangled = symbol ? symbol->name : from_type_info;
    if (!mangled || !g_str_has_prefix(mangled, "_ZTV")) return NULL;

    static const char prefix[] = "vtable for ";
    g_autofree char *name = name_demangle(mangled);
    if (!g_str_has_prefix(name, prefix)) return NULL;
    return symbols_keep(symbols, name_shorten_class(name + strlen(prefix)));
}

void frame_add_place(GString *text, const struct frame *frame) {
    if (frame && frame->file) {
        escape_for_terminal(text, frame->file);
        g_string_append_printf(text, ":%" PRIu32, frame->line);
    } else if (frame && frame->address.module) {
        escape_for_terminal(text, frame->address.module->info.name);
        g_string_append_printf(text, "+0x%" PRIx64, frame->address.offset);
    } else {
        g_string_append(text, "Undetermined");
    }
}

void symbols_add_stack(struct symbols *symbols, GString *text, const char *indent,
                       const struct address *stack, size_t depth) {
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    symbols_list_frames(symbols, stack, depth, frames);
    for (guint i = 0; i < frames->len; i++) {
        const struct frame *frame = frames->pdata[i];
        g_string_append(text, indent);
        if (frame->function) {
            escape_for_terminal(text, frame->short_function);
            g_string_append(text, " at ");
        }
        if (frame->address.module)
            frame_add_place(text, frame);
        else
            g_string_append_printf(text, "0x%" PRIx64 ", in no module", frame->address.offset);
        g_string_append_c(text, '\n');
    }
}
