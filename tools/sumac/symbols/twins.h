/* Functions with identical code, which the linker or the compiler has folded into one. An address
 * there belongs to any of these twins, and only its caller can say which. */
#pragma once

#include "symbols/module.h"

struct twin {
    const char *symbol; /* mangled */
    struct unit *unit;  /* NULL if there is no debug information on it */
    Dwarf_Die function;
};

/* Two or more twins that differ in name or line, or NULL if the function at this return address was
 * not folded. The module owns the array. */
const GArray *twins_at(struct address return_address);

/* The twin that an address has been narrowed to, or NULL. */
const struct twin *twin_of(struct address address);

/* Narrows an address to the twin that a call names, or marks it as any twin's if that does not
 * tell. `callee` is as die_symbol gives it, or NULL. Other addresses are returned as they are. */
struct address twin_called(struct address address, const char *callee);
