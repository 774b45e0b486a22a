/* A thread's previous stack, with the words of memory from which each frame's callers were found,
 * and caches of its recent look-ups. Only that thread touches it. */
#pragma once

#include "stack/dwarf/readable.h"
#include "stack/frame.h"
#include "stack/hash.h"
#include "stack/stack.h"

/* A word of the stack, and what it held. */
struct check {
    uintptr_t address, value;
};

struct recent_site {
    uintptr_t pc;
    struct return_site site; /* with a rule that rule_is_plain */
};

enum {
    CHECKS_PER_FRAME = 3, /* the return address, and at times the frame and stack pointers */
    RECENT_SITES = 1024,
    RECENT_STACK_BITS = 11,
};

struct previous_stack {
    uint32_t epoch; /* the modules_epoch for which all of this is valid */
    struct frame *innermost;
    /* The shared tables are sparse, and a look-up there often misses the processor's caches. */
    struct recent_site recent_sites[RECENT_SITES];
    uint64_t recent_stacks[1 << RECENT_STACK_BITS]; /* see depot_entry */
    /* Outermost first, after a root whose sp is above any frame's. */
    struct frame frames[1 + STACK_MAX_FRAMES];
    /* Outermost first. checks[0] always fails, which ends check_first_failure's loop. */
    struct check checks[1 + STACK_MAX_FRAMES * CHECKS_PER_FRAME];
    /* The frames that the present walk has found, innermost first. If the extra one is used, the
     * stack is too deep to keep whole. */
    struct frame found[STACK_MAX_FRAMES + 1];
    size_t unkept; /* how many of `found` were interned without becoming the previous stack */
};

/* `previous` must be all zeros. */
static inline void previous_init(struct previous_stack *previous) {
    previous->checks[0] =
        (struct check){.address = (uintptr_t)&previous->checks[0].address, .value = 0};
    previous->frames[0] = (struct frame){.at.sp = UINTPTR_MAX, .checks = previous->checks};
}

ALWAYS_INLINE bool previous_is_same_frame(const struct frame *old,
                                          const struct stack_position *at) {
    return old->at.sp == at->sp && old->at.pc == at->pc && (!old->needs_fp || old->at.fp == at->fp);
}

ALWAYS_INLINE bool check_holds(const struct check *check) {
    return readable_load(check->address) == check->value;
}

/* Goes outwards, and stops at the first word that has changed. So it reads only words that
 * unwinding would read too. */
ALWAYS_INLINE const struct check *check_first_failure(const struct check *check) {
#pragma GCC unroll 8
    while (check_holds(check)) check--;
    return check;
}

/* Returns whether the walk, which is at `at`, has met the previous stack: *old is the same frame,
 * and all of its callers are unchanged. Meanwhile *old is moved outwards, past the frames that the
 * walk has passed and the frames whose callers have changed. */
ALWAYS_INLINE bool previous_meets(const struct previous_stack *previous, struct frame **old,
                                  const struct stack_position *at) {
    while ((*old)->at.sp < at->sp) --*old;
    if (!previous_is_same_frame(*old, at)) return false;
    const struct check *failure = check_first_failure((*old)->checks);
    if (LIKELY(failure == previous->checks)) return true;
    while ((*old)->checks >= failure) --*old;
    return false;
}

ALWAYS_INLINE struct check *check_add(struct check *last, uintptr_t address) {
    last[1] = (struct check){address, readable_load(address)};
    return last + 1;
}

ALWAYS_INLINE void previous_place(struct frame *caller, const struct frame *found,
                                  struct check *checks, bool needs_fp) {
    caller[1].at = found->at;
    caller[1].hash = hash_push(caller->hash, found->hash);
    caller[1].checks = checks;
    caller[1].needs_fp = needs_fp;
}

/* Discards the previous stack, and starts a new one from the frame at which a walk ended. */
ALWAYS_INLINE struct frame *previous_restart(struct previous_stack *previous,
                                             const struct frame *found) {
    previous_place(previous->frames, found, previous->checks, rule_uses_fp(found->rule));
    return previous->innermost = previous->frames + 1;
}

/* Puts a frame that was just found after its caller. */
ALWAYS_INLINE void previous_extend(struct frame *caller, const struct frame *found) {
    struct check *checks = caller->checks;
    uintptr_t return_slot = rule_return_address_slot(found->rule, caller->at.sp);
    if (LIKELY(!caller->needs_fp && found->rule.kind == RULE_FROM_SP)) {
        previous_place(caller, found, check_add(checks, return_slot), false);
        return;
    }
    struct rule rule = found->rule;
    if (caller->needs_fp && rule.fp_gap)
        checks = check_add(checks, rule_fp_slot(rule, found->at.fp, caller->at.sp));
    checks = check_add(checks, return_slot);
    if (rule.kind == RULE_REALIGNED)
        checks = check_add(checks, found->at.fp + (uintptr_t)(intptr_t)rule.cfa_offset);
    previous_place(caller, found, checks, rule_uses_fp(rule) || (caller->needs_fp && !rule.fp_gap));
}

/* The address that the innermost frame would have if the frames found were put after `old`. A count
 * of frames would need a division. */
ALWAYS_INLINE uintptr_t previous_end_after(const struct previous_stack *previous,
                                           const struct frame *old, const struct frame *found_end) {
    return (uintptr_t)old + ((uintptr_t)found_end - (uintptr_t)previous->found);
}

ALWAYS_INLINE bool previous_has_room(const struct previous_stack *previous, const struct frame *old,
                                     const struct frame *found_end) {
    return previous_end_after(previous, old, found_end) <=
           (uintptr_t)&previous->frames[STACK_MAX_FRAMES];
}

/* Puts the frames found after `old`, and returns the innermost. */
ALWAYS_INLINE struct frame *previous_join(struct previous_stack *previous, struct frame *old,
                                          const struct frame *found_end) {
    previous->innermost = (struct frame *)previous_end_after(previous, old, found_end);
    while (found_end != previous->found) previous_extend(old++, --found_end);
    return previous->innermost;
}
