/* A module's DWARF, indexed by address. Each unit's functions are indexed on first use. libdw's own
 * look-ups need .debug_aranges, which clang omits, and read a whole unit for each address. */
#pragma once

#include "binary/ranges.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* A compilation unit. */
struct unit {
    Dwarf_Die lines;   /* the DIE that has the line table */
    Dwarf_Die tree;    /* the DIE that has the functions: `lines`, or one in a .dwo file */
    GArray *functions; /* sorted by address; built on first use */
    bool searched_fully;
    const char *missing_dwo; /* the name of its .dwo file, if that was not found */
};

struct debug_info {
    GPtrArray *units;
    GArray *unit_ranges;
    GHashTable *calls; /* each function's call sites, cached by symbols/tail_calls.c */
};

struct debug_info *debug_info_new(Dwarf *dwarf);
void debug_info_free(struct debug_info *info);

struct unit *unit_at(const struct debug_info *info, uint64_t address);

/* Finds the out-of-line function whose code contains the address. */
bool unit_function_at(struct unit *unit, uint64_t address, Dwarf_Die *function);

/* Moves `scope`, a function or an inlined call, to the call inlined in it at the address. */
bool die_enter_inlined(Dwarf_Die *scope, uint64_t address);

/* These find the line of an address, and the line from which an inlined call was made. They return
 * the file as the unit spells it, or NULL if it is unknown. */
const char *unit_line_at(struct unit *unit, uint64_t address, uint32_t *line);
const char *unit_call_line(struct unit *unit, Dwarf_Die *inlined, uint32_t *line);

/* Makes a file's name absolute if the unit records its build directory. The caller frees it. */
char *unit_full_path(struct unit *unit, const char *file);

/* A function's mangled name if it has one, else its plain name, else NULL. */
const char *die_symbol(Dwarf_Die *function);

/* Visits everything below a DIE, parents first. */
void die_walk(Dwarf_Die *parent, void (*visit)(Dwarf_Die *die, void *context), void *context);

/* For each range of the DIE's code, stores it in `element` and appends a copy of `element`. */
void die_add_ranges(Dwarf_Die *die, GArray *ranges, struct code_range *element);

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (int done = dwarf_child(parent, child); !done; done = dwarf_siblingof(child, child))
