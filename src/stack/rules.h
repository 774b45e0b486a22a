/* Finding the rule for a return address, and following it. No state of its own. */
#pragma once

#include "stack/cfi.h"
#include "stack/position.h"
#include "stack/rule_cache.h"

/* From the cache if possible. May ask the loader, so call it with no lock held. */
struct return_site rules_find(uintptr_t pc);

/* The whole row for a return address, for what a rule cannot say. Never cached. */
bool rules_find_row(uintptr_t pc, struct cfi_row *row);

/* Boils a row down. */
struct rule rules_from_row(const struct cfi_row *row);

/* Whether a frame on a fiber's or a signal handler's stack was perhaps never called. Fibers start
 * with such a return address, and what lies above it is not a stack. */
ALWAYS_INLINE bool rules_is_stray(struct rule rule, uintptr_t sp) {
    return rule.doubtful && !reach_is_own_stack(sp);
}

/* Moves to the caller's frame, which is always higher up. False, with the position unchanged, if
 * there is none, it cannot be read, or the rule is RULE_GENERAL. */
bool rules_step(struct rule rule, struct stack_position *position, struct reach *reach);
