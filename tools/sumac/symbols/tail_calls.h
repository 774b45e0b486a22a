/* Restores frames that were lost to tail calls. `return strdup(name)` compiles to a jump, so the
 * stack goes straight from strdup to the caller's caller. DWARF records the target of each call and
 * of each such jump, which is often enough to work out the missing frame.
 *
 * gcc records those jumps. clang 14 does not record a jump to strdup or a similar function of
 * libc's, so there the site is the line that called the missing function. */
#pragma once

#include "symbols/symbols.h"

/* The frame that is missing between two adjacent return addresses, or NULL if there is none or it
 * is ambiguous. `callee` is NULL when `caller` is the innermost address of its stack. */
const struct frame *tail_caller(struct symbols *symbols, struct address caller,
                                const struct address *callee);

/* The name of the function that is called just before the return address `caller`, as die_symbol
 * gives it, or NULL if that is unknown. */
const char *callee_of(struct address caller);

/* For each function that makes a tail call within `ranges`, adds the ranges of the calls to that
 * function. A stack shows only those calls, and not the tail call itself. */
void add_calls_of_tail_callers(struct module *module, GArray *ranges);
