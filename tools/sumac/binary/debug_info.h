/* A module's DWARF, indexed by address. Each unit's functions are indexed on first use. libdw's own
 * look-ups are not used: they need .debug_aranges, which clang omits, and they read a whole unit
 * for each address. */
#pragma once

#include "binary/line_table.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* A compilation unit. */
struct unit {
    Dwarf_Die lines;     /* the DIE that has the line table */
    Dwarf_Die tree;      /* the DIE that has the functions: `lines`, or one in a .dwo file */
    GArray *functions;   /* sorted by address; built on first use */
    bool searched_fully; /* `functions` includes those inside types too */
    const Elf_Data *line_section; /* may be NULL */
    struct line_table *table;     /* read on first use */
    GHashTable *by_name;          /* from a name to an array of DIEs; built on first use */
    const char *missing_dwo;      /* the name of its .dwo file, if that was not found */
};

struct debug_info {
    GPtrArray *units;
    GArray *unit_ranges;
    GArray *sequence_ranges; /* like unit_ranges, from the line tables; built on first use */
    GHashTable *calls;       /* each function's call sites, cached by symbols/tail_calls.c */
};

struct debug_info *debug_info_new(Dwarf *dwarf);
void debug_info_free(struct debug_info *info);

struct unit *unit_at(const struct debug_info *info, uint64_t address);

/* Returns every unit that has lines for the address. There are several if the linker folded
 * functions from different units together. The first call reads all the line tables. The caller
 * frees the array. */
GPtrArray *units_with_lines_at(struct debug_info *info, uint64_t address);

const struct line_table *unit_line_table(struct unit *unit);

/* These return the name of a line row's file, and of the file that declares a function. They return
 * NULL if it is unknown. */
const char *unit_file(struct unit *unit, uint32_t index);
const char *unit_decl_file(struct unit *unit, Dwarf_Die *function);

/* Returns the DIEs of the functions whose die_symbol is `name`, or NULL. DIEs with code come
 * first. */
const GArray *unit_functions_named(struct unit *unit, const char *name);

/* Whether the function's DIE still has the address of any code that the linker kept. */
bool unit_keeps_function(struct unit *unit, Dwarf_Die *function);

/* Finds the out-of-line function whose code contains the address. */
bool unit_function_at(struct unit *unit, uint64_t address, Dwarf_Die *function);

/* `scope` is a function or an inlined call. If a call is inlined in it at the address, this moves
 * `scope` to that call and returns true. */
bool die_enter_inlined(Dwarf_Die *scope, uint64_t address);

/* These find the line of an address, and the line from which an inlined call was made. They return
 * the file as the unit spells it, or NULL if it is unknown. If several functions were folded at the
 * address, `function` says whose line is wanted. It may be NULL, or a DIE that lost its addresses
 * in the folding. */
const char *unit_line_at(struct unit *unit, Dwarf_Die *function, uint64_t address, uint32_t *line);
const char *unit_call_line(struct unit *unit, Dwarf_Die *inlined, uint32_t *line);

/* Makes a file's name absolute if the unit records its build directory. The caller frees it. */
char *unit_full_path(struct unit *unit, const char *file);

/* A function's mangled name if it has one, else its plain name, else NULL. */
const char *die_symbol(Dwarf_Die *function);

/* Whether the compiler emitted code for the DIE. The linker may have discarded or folded that
 * code. */
bool die_has_code(Dwarf_Die *die);

/* Visits everything below a DIE, parents first. */
void die_walk(Dwarf_Die *parent, void (*visit)(Dwarf_Die *die, void *context), void *context);

/* For each range of the DIE's code, stores it in `element` and appends a copy of `element`. */
void die_add_ranges(Dwarf_Die *die, GArray *ranges, struct code_range *element);

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (int done = dwarf_child(parent, child); !done; done = dwarf_siblingof(child, child))
