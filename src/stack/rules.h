/* Finding the rule for a return address, and following it. No state of its own. */
#pragma once

#include "stack/dwarf/cfi.h"
#include "stack/dwarf/rule_cache.h"
#include "stack/stack.h"

/* From the cache if possible. May ask the loader, so call it with no lock held. */
struct return_site rules_find(uintptr_t pc);

/* The whole row for a return address, for what a rule cannot say. Never cached. */
bool rules_find_row(uintptr_t pc, struct cfi_row *row);

/* The rule that is equivalent to a row, or RULE_GENERAL. */
struct rule rules_from_row(const struct cfi_row *row);

/* Whether a frame is not on the thread's own stack, and no call instruction was found before its
 * return address. A fiber starts with such a frame, and what lies above that frame is not a
 * stack. */
ALWAYS_INLINE bool rules_may_be_fiber_start(struct rule rule, uintptr_t sp) {
    return rule.unconfirmed && !is_on_own_stack(sp);
}

/* Moves to the caller's frame, which is always higher up. False, with the position unchanged, if
 * there is none, it cannot be read, or the rule is RULE_GENERAL. */
bool rules_step(struct rule rule, struct stack_position *position, struct readable_range *readable);
