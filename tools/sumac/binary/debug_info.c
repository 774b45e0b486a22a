#include "binary/debug_info.h"

#include "binary/elf_file.h"

#include <dwarf.h>

struct unit_range {
    struct code_range range;
    struct unit *unit;
};

struct function_range {
    struct code_range range;
    Dwarf_Die die;
};

void die_add_ranges(Dwarf_Die *die, GArray *ranges, struct code_range *element) {
    Dwarf_Addr base;
    ptrdiff_t at = 0;
    while ((at = dwarf_ranges(die, at, &base, &element->start, &element->end)) > 0)
        if (!range_was_discarded(element)) g_array_append_vals(ranges, element, 1);
}

static void unit_free(void *pointer) {
    struct unit *unit = pointer;
    if (unit->functions) g_array_unref(unit->functions);
    if (unit->table) line_table_free(unit->table);
    if (unit->by_name) g_hash_table_unref(unit->by_name);
    g_free(unit);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

struct debug_info *debug_info_new(Dwarf *dwarf) {
    struct debug_info *info = g_new0(struct debug_info, 1);
    /* libdw decompressed the section when it opened the file. */
    const Elf_Data *lines = elf_section_data(dwarf_getelf(dwarf), ".debug_line")
                                ?: elf_section_data(dwarf_getelf(dwarf), ".zdebug_line");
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
        entry.unit->line_section = lines;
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
    if (info->sequence_ranges) g_array_unref(info->sequence_ranges);
    g_hash_table_unref(info->calls);
    g_free(info);
}

struct unit *unit_at(const struct debug_info *info, uint64_t address) {
    const struct unit_range *found = ranges_find(info->unit_ranges, address);
    return found ? found->unit : NULL;
}

static struct line_table *read_line_table(struct unit *unit) {
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    const Elf_Data *section = unit->line_section;
    if (!section || !section->d_buf ||
        dwarf_formudata(dwarf_attr(&unit->lines, DW_AT_stmt_list, &attribute), &offset) != 0)
        return line_table_read(NULL, 0, 0);
    return line_table_read(section->d_buf, section->d_size, offset);
}

const struct line_table *unit_line_table(struct unit *unit) {
    if (!unit->table) unit->table = read_line_table(unit);
    return unit->table;
}

/* Lists the address range of every sequence, with its unit. The rows are freed again, because few
 * of the units will be needed. */
static GArray *index_sequences(const GPtrArray *units) {
    GArray *ranges = g_array_new(false, false, sizeof(struct unit_range));
    for (guint i = 0; i < units->len; i++) {
        struct line_table *table = read_line_table(units->pdata[i]);
        for (guint j = 0; j < table->sequences->len; j++) {
            struct unit_range entry = {
                g_array_index(table->sequences, struct line_sequence, j).range, units->pdata[i]};
            g_array_append_val(ranges, entry);
        }
        line_table_free(table);
    }
    ranges_sort(ranges);
    return ranges;
}

GPtrArray *units_with_lines_at(struct debug_info *info, uint64_t address) {
    if (!info->sequence_ranges) info->sequence_ranges = index_sequences(info->units);
    GPtrArray *units = g_ptr_array_new();
    const struct unit_range *found;
    guint count = ranges_find_all(info->sequence_ranges, address, (const void **)&found);
    for (guint i = 0; i < count; i++)
        if (!i || found[i].unit != found[i - 1].unit) g_ptr_array_add(units, found[i].unit);
    return units;
}

void die_walk(Dwarf_Die *parent, void (*visit)(Dwarf_Die *die, void *context), void *context) {
    Dwarf_Die child;
    FOR_EACH_CHILD(&child, parent) {
        visit(&child, context);
        die_walk(&child, visit, context);
    }
}

bool die_has_code(Dwarf_Die *die) {
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

static void index_by_name(Dwarf_Die *die, void *by_name) {
    if (dwarf_tag(die) != DW_TAG_subprogram || dwarf_hasattr(die, DW_AT_declaration)) return;
    const char *name = die_symbol(die);
    if (!name) return;
    GArray *dies = g_hash_table_lookup(by_name, name);
    if (!dies)
        g_hash_table_insert(by_name, (void *)name, dies = g_array_new(false, false, sizeof *die));
    g_array_insert_vals(dies, die_has_code(die) ? 0 : dies->len, die, 1);
}

const GArray *unit_functions_named(struct unit *unit, const char *name) {
    if (!unit->by_name) {
        unit->by_name =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
        die_walk(&unit->tree, index_by_name, unit->by_name);
    }
    return g_hash_table_lookup(unit->by_name, name);
}

/* Whether the linker kept the code in `range`. gold gives a discarded function its offset in its
 * section as an address, and real code may be at that address too. So in the addresses that
 * discarded code claims, a range counts only if it starts exactly at a row of a kept sequence, and
 * ends within that sequence. */
static bool is_kept(struct unit *unit, struct code_range range) {
    const struct line_table *table = unit_line_table(unit);
    const struct line_sequence *sequence;
    if (range_was_discarded(&range)) return false;
    return range.start >= table->discarded_end ||
           (line_sequences_at(table, range.start, &sequence) && range.end <= sequence->range.end &&
            line_row_at(table, sequence, range.start)->address == range.start);
}

static void add_kept_ranges(struct unit *unit, Dwarf_Die *function, GArray *functions) {
    struct function_range entry = {.die = *function};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(function, at, &base, &entry.range.start, &entry.range.end)) > 0;)
        if (is_kept(unit, entry.range)) g_array_append_val(functions, entry);
}

bool unit_keeps_function(struct unit *unit, Dwarf_Die *function) {
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(struct function_range));
    add_kept_ranges(unit, function, kept);
    return kept->len;
}

static void index_function(Dwarf_Die *die, void *context) {
    struct unit *unit = context;
    if (dwarf_tag(die) == DW_TAG_subprogram) add_kept_ranges(unit, die, unit->functions);
}

static void index_outer_functions(Dwarf_Die *parent, struct unit *unit) {
    Dwarf_Die child;
    FOR_EACH_CHILD(&child, parent) {
        index_function(&child, unit);
        if (dwarf_tag(&child) == DW_TAG_namespace) index_outer_functions(&child, unit);
    }
}

/* Most of a C++ unit describes types, so the first index covers only the functions outside types.
 * The whole unit is indexed only after a miss, which happens for a lambda or a method of a local
 * class. */
bool unit_function_at(struct unit *unit, uint64_t address, Dwarf_Die *function) {
    if (!unit->functions) {
        unit->functions = g_array_new(false, false, sizeof(struct function_range));
        index_outer_functions(&unit->tree, unit);
        ranges_sort(unit->functions);
    }
    const struct function_range *found = ranges_find(unit->functions, address);
    if (!found && !unit->searched_fully) {
        unit->searched_fully = true;
        g_array_set_size(unit->functions, 0);
        die_walk(&unit->tree, index_function, unit);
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
        /* A lexical block with no code of its own may still contain inlined calls. */
        bool has_code = die_has_code(&child);
        if (has_code && dwarf_haspc(&child, address) <= 0) continue;
        if (tag == DW_TAG_lexical_block ? die_enter_inlined(&inner, address) : has_code) {
            *scope = inner;
            return true;
        }
    }
    return false;
}

const char *unit_file(struct unit *unit, uint32_t index) {
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&unit->lines, &files, NULL) != 0) return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

const char *unit_decl_file(struct unit *unit, Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0)
        return NULL;
    /* After link-time optimisation, the attribute is in another unit, which has its own table of
     * files. */
    return attribute.cu == unit->tree.cu ? unit_file(unit, (uint32_t)index)
                                         : dwarf_decl_file(function);
}

/* Folded functions each have a sequence at the same address. This picks the sequence of `function`:
 * the one whose first row is in the function's file and soonest after its declaration. */
static const struct line_sequence *sequence_of(struct unit *unit, Dwarf_Die *function,
                                               const struct line_sequence *sequences, guint count) {
    const struct line_sequence *best = sequences;
    const char *file = unit_decl_file(unit, function);
    int declared = 0;
    dwarf_decl_line(function, &declared);
    uint32_t least = UINT32_MAX;
    for (guint i = 0; i < count; i++) {
        const struct line_row *row = line_rows(unit->table, &sequences[i]);
        uint32_t distance = row->line - (uint32_t)declared;
        if (distance >= least || g_strcmp0(unit_file(unit, row->file), file) != 0) continue;
        least = distance;
        best = &sequences[i];
    }
    return best;
}

const char *unit_line_at(struct unit *unit, Dwarf_Die *function, uint64_t address, uint32_t *line) {
    const struct line_sequence *sequence;
    guint count = line_sequences_at(unit_line_table(unit), address, &sequence);
    if (!count) return NULL;
    if (count > 1 && function) sequence = sequence_of(unit, function, sequence, count);
    const struct line_row *row = line_row_at(unit->table, sequence, address);
    *line = row->line;
    return unit_file(unit, row->file);
}

const char *unit_call_line(struct unit *unit, Dwarf_Die *inlined, uint32_t *line) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, number;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) != 0)
        return NULL;
    *line = (uint32_t)number;
    return unit_file(unit, (uint32_t)file);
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
