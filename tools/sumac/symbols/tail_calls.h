/* Restores frames lost to tail calls. `return strdup(name)` compiles to a jump, so the stack goes
 * straight from strdup to the caller's caller. DWARF records the target of each call and each such
 * jump, which is often enough to work out the missing frame. */
#pragma once

#include "symbols/symbols.h"

/* The frame that is missing between two adjacent return addresses, or NULL if there is none or it
 * is ambiguous. `callee` is NULL when `caller` is the innermost address of its stack. */
const struct frame *tail_caller(struct symbols *symbols, struct address caller,
                                const struct address *callee);

/* The function that the call before a return address names, as die_symbol gives it; or NULL. */
const char *callee_of(struct address caller);

/* For each function that makes a tail call within the ranges, adds the ranges of the calls to that
 * function, since a stack shows only those. */
void add_calls_of_tail_callers(struct module *module, GArray *ranges);
