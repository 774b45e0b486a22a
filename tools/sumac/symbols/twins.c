#include "symbols/twins.h"

#include "binary/names.h"
#include "symbols/kept.h"

#include <string.h>

/* Whether a DIE called `name` may describe `symbol`. gcc gives a static C++ function only its bare
 * name in DWARF, and a clone's symbol has a suffix. */
static bool is_name_of(const char *name, const char *symbol) {
    if (g_str_has_prefix(symbol, name) && strchr(".", symbol[strlen(name)])) return true;
    if (g_str_has_prefix(name, "_Z") || !g_str_has_prefix(symbol, "_Z")) return false;
    g_autofree char *whole = name_demangle(symbol);
    size_t before = strlen(whole) - strlen(name);
    return g_str_has_suffix(whole, name) && (!before || whole[before - 1] == ':');
}

static char *short_name(const char *symbol) {
    g_autofree char *whole = name_demangle(symbol);
    return name_shorten(whole);
}

static bool is_defined_alike(struct twin *a, struct twin *b) {
    int line = 0, other_line = 0;
    if (!a->unit || !b->unit) return true;
    dwarf_decl_line(&a->function, &line);
    dwarf_decl_line(&b->function, &other_line);
    if (line != other_line) return false;
    g_autofree char *file = unit_full_path(a->unit, unit_decl_file(a->unit, &a->function) ?: "");
    g_autofree char *other = unit_full_path(b->unit, unit_decl_file(b->unit, &b->function) ?: "");
    return !strcmp(file, other);
}

/* `names` has the short name of each twin. Instances of one template count as one function. */
static void add_twin(GArray *twins, GPtrArray *names, struct twin twin) {
    g_autofree char *name = short_name(twin.symbol);
    for (guint i = 0; i < twins->len; i++)
        if (!strcmp(names->pdata[i], name) &&
            is_defined_alike(&g_array_index(twins, struct twin, i), &twin))
            return;
    g_array_append_val(twins, twin);
    g_ptr_array_add(names, g_steal_pointer(&name));
}

static void add_twins_in(GArray *twins, GPtrArray *names, struct unit *unit, const char *symbol) {
    g_autofree char *plain = g_strndup(symbol, strcspn(symbol, "."));
    const GArray *functions =
        unit_functions_named(unit, symbol) ?: unit_functions_named(unit, plain);
    if (!functions) {
        g_autofree char *whole = name_demangle(symbol);
        const char *colon = strrchr(whole, ':');
        functions = unit_functions_named(unit, colon ? colon + 1 : whole);
    }
    for (guint i = 0; functions && i < functions->len; i++)
        add_twin(twins, names, (struct twin){symbol, unit, g_array_index(functions, Dwarf_Die, i)});
}

static GArray *find_twins(struct module *module, uint64_t call, const struct symbol *symbols,
                          guint count) {
    GArray *twins = g_array_new(false, false, sizeof(struct twin));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) units = module->debug ? units_with_lines_at(module->debug, call) : NULL;
    for (guint i = 0; units && i < units->len; i++)
        for (guint j = 0; j < count; j++)
            add_twins_in(twins, names, units->pdata[i], symbols[j].name);
    for (guint j = 0; j < count; j++)
        add_twin(twins, names, (struct twin){.symbol = symbols[j].name});
    return twins;
}

const GArray *twins_at(struct address return_address) {
    struct module *module = return_address.module;
    if (!module) return NULL;
    module_open(module);
    struct address plain = {module, return_address.offset, NO_TWINS};
    const struct kept_call *kept = kept_call_at(module_kept_for(plain), plain);
    if (kept) return kept->twins && kept->twins->len > 1 ? kept->twins : NULL;
    const struct symbol *symbols;
    guint count = functions_sharing(module->table, return_address.offset - 1, &symbols);
    if (!count) return NULL;
    GArray *twins = g_hash_table_lookup(module->twins, symbols);
    if (!twins) {
        twins = find_twins(module, return_address.offset - 1, symbols, count);
        g_hash_table_insert(module->twins, (void *)symbols, twins);
    }
    return twins->len > 1 ? twins : NULL;
}

const struct twin *twin_of(struct address address) {
    const GArray *twins = address.twin >= FIRST_TWIN ? twins_at(address) : NULL;
    return twins && address.twin - FIRST_TWIN < twins->len
               ? &g_array_index(twins, struct twin, address.twin - FIRST_TWIN)
               : NULL;
}

/* Whether the callee is the twin, an overload of it, or another instance of its template. */
static bool is_named_like(const char *callee, const char *symbol) {
    g_autofree char *one = short_name(callee);
    g_autofree char *other = short_name(symbol);
    return !strcmp(one, other);
}

static unsigned only_twin(const GArray *twins, const char *callee,
                          bool (*matches)(const char *callee, const char *symbol)) {
    unsigned found = ANY_TWIN;
    for (guint i = 0; callee && i < twins->len; i++) {
        if (!matches(callee, g_array_index(twins, struct twin, i).symbol)) continue;
        if (found != ANY_TWIN) return ANY_TWIN;
        found = FIRST_TWIN + i;
    }
    return found;
}

struct address twin_called(struct address address, const char *callee) {
    const GArray *twins = twins_at(address);
    if (!twins) return address;
    address.twin = only_twin(twins, callee, is_name_of);
    if (address.twin == ANY_TWIN) address.twin = only_twin(twins, callee, is_named_like);
    return address;
}
