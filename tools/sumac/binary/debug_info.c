#include "binary/debug_info.h"

#include <dwarf.h>

struct unit_range {
    struct code_range range;
    struct unit *unit;
};

struct function_range {
    struct code_range range;
    Dwarf_Die die;
};

/* Linkers mark the code that they discard by moving it to 0, to 1 or to the top of memory. */
static bool was_discarded(const struct code_range *range) {
    return range->start <= 1 || range->end <= range->start;
}

void die_add_ranges(Dwarf_Die *die, GArray *ranges, struct code_range *element) {
    Dwarf_Addr base;
    ptrdiff_t at = 0;
    while ((at = dwarf_ranges(die, at, &base, &element->start, &element->end)) > 0)
        if (!was_discarded(element)) g_array_append_vals(ranges, element, 1);
}

static void unit_free(void *pointer) {
    struct unit *unit = pointer;
    if (unit->functions) g_array_unref(unit->functions);
    g_free(unit);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

struct debug_info *debug_info_new(Dwarf *dwarf) {
    struct debug_info *info = g_new(struct debug_info, 1);
    info->units = g_ptr_array_new_with_free_func(unit_free);
    info->unit_ranges = g_array_new(false, false, sizeof(struct unit_range));
    info->calls = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    Dwarf_CU *at = NULL;
    Dwarf_Die die, split;
    uint8_t type;
    while (dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
        struct unit_range entry = {.unit = g_new0(struct unit, 1)};
        entry.unit->lines = die;
        entry.unit->tree = type == DW_UT_skeleton && split.addr ? split : die;
        if (type == DW_UT_skeleton && !split.addr)
            entry.unit->missing_dwo = string_attribute(&die, DW_AT_dwo_name)
                                          ?: string_attribute(&die, DW_AT_GNU_dwo_name);
        g_ptr_array_add(info->units, entry.unit);
        die_add_ranges(&die, info->unit_ranges, &entry.range);
    }
    ranges_sort(info->unit_ranges);
    return info;
}

void debug_info_free(struct debug_info *info) {
    if (!info) return;
    g_ptr_array_unref(info->units);
    g_array_unref(info->unit_ranges);
    g_hash_table_unref(info->calls);
    g_free(info);
}

struct unit *unit_at(const struct debug_info *info, uint64_t address) {
    const struct unit_range *found = ranges_find(info->unit_ranges, address);
    return found ? found->unit : NULL;
}

void die_walk(Dwarf_Die *parent, void (*visit)(Dwarf_Die *die, void *context), void *context) {
    Dwarf_Die child;
    FOR_EACH_CHILD(&child, parent) {
        visit(&child, context);
        die_walk(&child, visit, context);
    }
}

static void index_function(Dwarf_Die *die, void *functions) {
    struct function_range entry = {.die = *die};
    if (dwarf_tag(die) == DW_TAG_subprogram) die_add_ranges(die, functions, &entry.range);
}

static void index_outer_functions(Dwarf_Die *parent, GArray *functions) {
    Dwarf_Die child;
    FOR_EACH_CHILD(&child, parent) {
        index_function(&child, functions);
        if (dwarf_tag(&child) == DW_TAG_namespace) index_outer_functions(&child, functions);
    }
}

/* Most of a C++ unit describes types, so the first index covers only functions outside them. The
 * whole unit is indexed only after a miss, which means a lambda or a method of a local class. */
bool unit_function_at(struct unit *unit, uint64_t address, Dwarf_Die *function) {
    if (!unit->functions) {
        unit->functions = g_array_new(false, false, sizeof(struct function_range));
        index_outer_functions(&unit->tree, unit->functions);
        ranges_sort(unit->functions);
    }
    const struct function_range *found = ranges_find(unit->functions, address);
    if (!found && !unit->searched_fully) {
        unit->searched_fully = true;
        g_array_set_size(unit->functions, 0);
        die_walk(&unit->tree, index_function, unit->functions);
        ranges_sort(unit->functions);
        found = ranges_find(unit->functions, address);
    }
    if (found) *function = found->die;
    return found;
}

bool die_enter_inlined(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die child;
    FOR_EACH_CHILD(&child, scope) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) continue;
        Dwarf_Die inner = child;
        /* A block with no code of its own may still hold inlined calls. */
        bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
        if (has_code && dwarf_haspc(&child, address) <= 0) continue;
        if (tag == DW_TAG_lexical_block ? die_enter_inlined(&inner, address) : has_code) {
            *scope = inner;
            return true;
        }
    }
    return false;
}

const char *unit_line_at(struct unit *unit, uint64_t address, uint32_t *line) {
    Dwarf_Line *row = dwarf_getsrc_die(&unit->lines, address);
    int number = 0;
    if (!row || dwarf_lineno(row, &number) != 0) return NULL;
    *line = (uint32_t)number;
    return dwarf_linesrc(row, NULL, NULL);
}

const char *unit_call_line(struct unit *unit, Dwarf_Die *inlined, uint32_t *line) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) != 0 ||
        dwarf_getsrcfiles(&unit->lines, &files, NULL) != 0)
        return NULL;
    *line = (uint32_t)number;
    return dwarf_filesrc(files, (size_t)file, NULL, NULL);
}

char *unit_full_path(struct unit *unit, const char *file) {
    const char *directory = string_attribute(&unit->lines, DW_AT_comp_dir);
    if (*file == '/') return g_canonicalize_filename(file, "/");
    if (directory && *directory == '/') return g_canonicalize_filename(file, directory);
    return g_strdup(file + (g_str_has_prefix(file, "./") ? 2 : 0));
}

const char *die_symbol(Dwarf_Die *function) {
    const char *name = string_attribute(function, DW_AT_linkage_name);
    if (!name) name = string_attribute(function, DW_AT_MIPS_linkage_name);
    return name ? name : string_attribute(function, DW_AT_name);
}
