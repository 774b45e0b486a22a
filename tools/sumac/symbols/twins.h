/* Twins are functions with identical code that have been folded into one. The linker's --icf does
 * that, and so does gcc's -O2 for static functions. An address in the folded code may belong to any
 * of the twins. In an optimised build, the caller's debug information says which twin was called,
 * unless the call was through a pointer. */
#pragma once

#include "symbols/module.h"

struct twin {
    const char *symbol; /* mangled */
    struct unit *unit;  /* NULL if the twin has no debug information */
    Dwarf_Die function;
};

/* Returns the twins at a return address, if there are 2 or more that differ in name or line.
 * Otherwise it returns NULL. The module owns the array. */
const GArray *twins_at(struct address return_address);

/* The twin that an address has been narrowed to, or NULL. */
const struct twin *twin_of(struct address address);

/* Narrows an address to the twin that `callee` names. If `callee` does not pick out one twin, the
 * address is marked ANY_TWIN. `callee` is a name as die_symbol gives it, or NULL. An address that
 * has no twins is returned unchanged. */
struct address twin_called(struct address address, const char *callee);
