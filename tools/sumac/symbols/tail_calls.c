#include "symbols/tail_calls.h"

#include "binary/names.h"
#include "symbols/kept.h"
#include "symbols/lookup.h"
#include "symbols/twins.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_TAIL_CALLS = 3 }; /* the longest chain of tail calls that is followed */

struct call {
    uint64_t return_address; /* for a tail call, 1 + the address of any byte of the jump */
    const char *callee;      /* mangled; NULL for a call through a pointer */
    bool is_tail;
};

static Dwarf_Attribute *standard_or_gnu(Dwarf_Die *die, unsigned standard, unsigned gnu,
                                        Dwarf_Attribute *attribute) {
    return dwarf_attr(die, standard, attribute) ? attribute : dwarf_attr(die, gnu, attribute);
}

static void add_call(Dwarf_Die *die, void *calls) {
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site) return;
    Dwarf_Attribute attribute;
    struct call call = {
        .is_tail = standard_or_gnu(die, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &attribute)};
    if (dwarf_formaddr(standard_or_gnu(die, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
                       &call.return_address) != 0) {
        if (dwarf_formaddr(dwarf_attr(die, DW_AT_call_pc, &attribute), &call.return_address))
            return;
        call.return_address++;
    }
    Dwarf_Die callee;
    if (dwarf_formref_die(
            standard_or_gnu(die, DW_AT_call_origin, DW_AT_abstract_origin, &attribute), &callee))
        call.callee = die_symbol(&callee);
    g_array_append_val((GArray *)calls, call);
}

/* The calls that a function makes, cached because many stacks share a function. */
static GArray *calls_in(struct module *module, Dwarf_Die function) {
    GArray *calls = g_hash_table_lookup(module->debug->calls, function.addr);
    if (!calls) {
        calls = g_array_new(false, false, sizeof(struct call));
        die_walk(&function, add_call, calls);
        g_hash_table_insert(module->debug->calls, function.addr, calls);
    }
    return calls;
}

static GArray *calls_of(struct module *module, uint64_t address) {
    struct unit *unit = unit_at(module->debug, address);
    Dwarf_Die function;
    return unit && unit_function_at(unit, address, &function) ? calls_in(module, function) : NULL;
}

static const struct call *call_returning_to(const GArray *calls, uint64_t return_address) {
    for (guint i = 0; calls && i < calls->len; i++)
        if (g_array_index(calls, struct call, i).return_address == return_address)
            return &g_array_index(calls, struct call, i);
    return NULL;
}

/* Twins may call different functions, which were folded into twins in turn. So for an address in a
 * twin, only that twin's own record of the call is used. */
const char *callee_of(struct address caller) {
    if (!caller.module || caller.module->state == MODULE_UNOPENED) return NULL;
    const struct kept_call *kept = kept_call_at(module_kept_for(caller), caller);
    if (kept) return kept->callee;
    if (!caller.module->debug || caller.twin == ANY_TWIN) return NULL;
    const struct twin *twin = twin_of(caller);
    if (twin && !twin->unit) return NULL;
    const struct call *call = call_returning_to(twin ? calls_in(caller.module, twin->function)
                                                     : calls_of(caller.module, caller.offset - 1),
                                                caller.offset);
    return call ? call->callee : NULL;
}

/* Whether the function called `name` contains the address `callee`. If `callee` is NULL, whether
 * that function is an allocator. */
static bool is_callee(const char *name, const struct address *callee) {
    if (!callee) {
        g_autofree char *demangled = name_demangle(name);
        return name_is_allocator(demangled);
    }
    const struct symbol *named = function_named(callee->module->table, name);
    return named && callee->offset > named->range.start && callee->offset <= named->range.end;
}

struct tail_search {
    struct module *module;
    const struct address *callee;
    uint64_t found;
    bool is_direct; /* the jump at `found` is in the function that was called directly */
    bool ambiguous;
};

static void follow_tail_calls(struct tail_search *search, const char *function, unsigned length) {
    const struct symbol *symbol = function_named(search->module->table, function);
    GArray *calls = symbol ? calls_of(search->module, symbol->range.start) : NULL;
    for (guint i = 0; calls && i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        if (!call->is_tail) continue;
        if (call->callee && is_callee(call->callee, search->callee)) {
            search->ambiguous |= search->found && search->found != call->return_address;
            search->found = call->return_address;
            search->is_direct = length == 1;
        } else if (call->callee && length < MAX_TAIL_CALLS) {
            follow_tail_calls(search, call->callee, length + 1);
        } else {
            search->ambiguous = true;
        }
    }
}

static const struct frame *kept_tail_caller(struct symbols *symbols, const struct kept_call *caller,
                                            const struct address *callee) {
    struct address wanted = callee ? *callee : (struct address){0};
    for (guint i = 0; caller->tail_calls && i < caller->tail_calls->len; i++) {
        const struct kept_tail_call *tail =
            &g_array_index(caller->tail_calls, struct kept_tail_call, i);
        if (tail->callee.module == wanted.module && tail->callee.offset == wanted.offset)
            return symbols_frame(symbols, tail->jump);
    }
    return NULL;
}

/* The search needs the files of both modules. If either lacks its files, the answer that a snapshot
 * kept is used. */
static const struct frame *find_tail_caller(struct symbols *symbols, struct address caller,
                                            const struct address *callee) {
    if (!caller.module || (callee && !callee->module)) return NULL;
    const struct kept_call *kept = kept_call_at(caller.module->kept, caller);
    if (kept && module_kept_for(caller)) return kept_tail_caller(symbols, kept, callee);
    if (!caller.module->debug) return NULL;
    const struct call *call =
        call_returning_to(calls_of(caller.module, caller.offset - 1), caller.offset);
    if (!call || !call->callee) return NULL;
    /* A direct call to another module hides no frame in this one, so that module stays unopened. */
    if (!function_named(caller.module->table, call->callee)) return NULL;
    if (callee && module_kept(callee->module) && kept && caller.module->kept->richness.has_lines)
        return kept_tail_caller(symbols, kept, callee);
    if (is_callee(call->callee, callee)) return NULL;

    struct tail_search search = {.module = caller.module, .callee = callee};
    follow_tail_calls(&search, call->callee, 1);
    if (!search.found || search.ambiguous) return NULL;
    struct address jump = {caller.module, search.found, NO_TWINS};
    return symbols_frame(symbols, twin_called(jump, search.is_direct ? callee_of(caller) : NULL));
}

const struct frame *tail_caller(struct symbols *symbols, struct address caller,
                                const struct address *callee) {
    struct cached_frame *cached = (struct cached_frame *)symbols_frame(symbols, caller);
    struct address key = callee ? *callee : (struct address){0};
    if (!cached->tail_known || cached->tail_callee.module != key.module ||
        cached->tail_callee.offset != key.offset) {
        cached->tail = find_tail_caller(symbols, caller, callee);
        cached->tail_callee = key;
        cached->tail_known = true;
    }
    return cached->tail;
}

static void add_function_name(GHashTable *names, struct module *module, uint64_t address) {
    const struct symbol *symbol = symbol_at(module->table, address);
    if (symbol) g_hash_table_add(names, (void *)symbol->name);
}

static GHashTable *tail_callers_in(struct module *module, GArray *ranges) {
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < ranges->len; i++) {
        const struct code_range *range = &g_array_index(ranges, struct code_range, i);
        GArray *calls = calls_of(module, range->start);
        for (guint j = 0; calls && j < calls->len; j++) {
            const struct call *call = &g_array_index(calls, struct call, j);
            if (call->is_tail && call->return_address > range->start &&
                call->return_address <= range->end)
                add_function_name(names, module, range->start);
        }
    }
    return names;
}

void add_calls_of_tail_callers(struct module *module, GArray *ranges) {
    g_autoptr(GHashTable) names = tail_callers_in(module, ranges);
    if (!g_hash_table_size(names)) return;
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(struct call));
    for (guint i = 0; i < module->debug->units->len; i++)
        die_walk(&((struct unit *)module->debug->units->pdata[i])->tree, add_call, calls);

    for (unsigned length = 1; length <= MAX_TAIL_CALLS; length++) {
        for (guint i = 0; i < calls->len; i++) {
            const struct call *call = &g_array_index(calls, struct call, i);
            if (!call->callee || !g_hash_table_contains(names, call->callee)) continue;
            struct code_range range = {call->return_address - 1, call->return_address};
            if (call->is_tail)
                add_function_name(names, module, range.start);
            else if (length == MAX_TAIL_CALLS)
                g_array_append_val(ranges, range);
        }
    }
}
