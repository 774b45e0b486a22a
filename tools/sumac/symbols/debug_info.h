/* A module's DWARF, indexed by address as far as it is asked about. libdw's own look-ups need
 * .debug_aranges, which clang leaves out, and read a whole unit for each address. */
#pragma once

#include "symbols/ranges.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* A compilation unit. */
struct unit {
    Dwarf_Die lines;   /* the DIE that has the line table */
    Dwarf_Die tree;    /* the same, or its other half in a .dwo file */
    GArray *functions; /* by address; made on first need */
    bool searched_fully;
};

struct debug_info {
    GPtrArray *units;
    GArray *unit_ranges;
    GHashTable *calls; /* by function: an array of its calls, for tail_calls.c */
};

struct debug_info *debug_info_new(Dwarf *dwarf);
void debug_info_free(struct debug_info *info);

struct unit *unit_at(const struct debug_info *info, uint64_t address);

/* The function whose code holds the address, inlining aside. */
bool unit_function_at(struct unit *unit, uint64_t address, Dwarf_Die *function);

/* Steps from a function, or an inlined call, to the call inlined in it at the address. */
bool die_enter_inlined(Dwarf_Die *scope, uint64_t address);

/* The line of an address, and the line from which an inlined call was made. The file is named as
 * the unit has it, and is NULL if unknown. */
const char *unit_line_at(struct unit *unit, uint64_t address, uint32_t *line);
const char *unit_call_line(struct unit *unit, Dwarf_Die *inlined, uint32_t *line);

/* A file's name made absolute, where the unit says what it is relative to. To g_free. */
char *unit_full_path(struct unit *unit, const char *file);

/* A function's mangled name if it has one, else its plain name, else NULL. */
const char *die_symbol(Dwarf_Die *function);

/* Visits everything below a DIE, parents first. */
void die_walk(Dwarf_Die *parent, void (*visit)(Dwarf_Die *die, void *context), void *context);

/* Appends a copy of `element`, which starts with a code_range, for each stretch of a DIE's code. */
void die_add_ranges(Dwarf_Die *die, GArray *ranges, struct code_range *element);

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (int done = dwarf_child(parent, child); !done; done = dwarf_siblingof(child, child))
