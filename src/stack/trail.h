/* A thread's trail: its previous stack, with the words of memory that each frame's callers were
 * found from, and the look-ups that it made lately. Only that thread touches it. */
#pragma once

#include "stack/frame.h"
#include "stack/hash.h"
#include "stack/reach.h"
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

struct trail {
    uint32_t epoch; /* of the modules that all this refers to */
    struct frame *innermost;
    /* The shared tables are sparse, and a look-up there often misses the processor's caches. */
    struct recent_site recent_sites[RECENT_SITES];
    uint64_t recent_stacks[1 << RECENT_STACK_BITS]; /* entries of the depot's table */
    /* Outermost first, after a root whose sp is above any frame's. */
    struct frame frames[1 + STACK_MAX_FRAMES];
    /* Outermost first, after one that always fails. */
    struct check checks[1 + STACK_MAX_FRAMES * CHECKS_PER_FRAME];
    /* What the present walk has found, innermost first. One more than fits shows a deep stack. */
    struct frame found[STACK_MAX_FRAMES + 1];
};

/* For zeroed memory. */
static inline void trail_init(struct trail *trail) {
    trail->checks[0] = (struct check){.address = (uintptr_t)&trail->checks[0].address, .value = 0};
    trail->frames[0] = (struct frame){.at.sp = UINTPTR_MAX, .checks = trail->checks};
}

ALWAYS_INLINE bool trail_is_same_frame(const struct frame *old, const struct stack_position *at) {
    return old->at.sp == at->sp && old->at.pc == at->pc && (!old->needs_fp || old->at.fp == at->fp);
}

ALWAYS_INLINE bool check_holds(const struct check *check) {
    return reach_load(check->address) == check->value;
}

/* Goes outwards and stops at the first change, so it reads only what unwinding would read. */
ALWAYS_INLINE const struct check *check_first_failure(const struct check *check) {
#pragma GCC unroll 8
    while (check_holds(check)) check--;
    return check;
}

/* Moves *old outwards past the frames that a walk has left behind, or that turn out to have other
 * callers now. Returns whether the walk stands on it, with all its callers confirmed. */
ALWAYS_INLINE bool trail_meets(const struct trail *trail, struct frame **old,
                               const struct stack_position *at) {
    while ((*old)->at.sp < at->sp) --*old;
    if (!trail_is_same_frame(*old, at)) return false;
    const struct check *failure = check_first_failure((*old)->checks);
    if (LIKELY(failure == trail->checks)) return true;
    while ((*old)->checks >= failure) --*old;
    return false;
}

ALWAYS_INLINE struct check *check_add(struct check *last, uintptr_t address) {
    last[1] = (struct check){address, reach_load(address)};
    return last + 1;
}

ALWAYS_INLINE void trail_place(struct frame *caller, const struct frame *found,
                               struct check *checks, bool needs_fp) {
    caller[1].at = found->at;
    caller[1].hash = hash_push(caller->hash, found->hash);
    caller[1].checks = checks;
    caller[1].needs_fp = needs_fp;
}

/* Starts the trail again from the frame at which a walk ended. */
ALWAYS_INLINE struct frame *trail_restart(struct trail *trail, const struct frame *found) {
    trail_place(trail->frames, found, trail->checks, rule_uses_fp(found->rule));
    return trail->innermost = trail->frames + 1;
}

/* Puts a frame that was just found after its caller. */
ALWAYS_INLINE void trail_extend(struct frame *caller, const struct frame *found) {
    struct check *checks = caller->checks;
    uintptr_t return_slot = rule_return_address_slot(found->rule, caller->at.sp);
    if (LIKELY(!caller->needs_fp && found->rule.kind == RULE_FROM_SP)) {
        trail_place(caller, found, check_add(checks, return_slot), false);
        return;
    }
    struct rule rule = found->rule;
    if (caller->needs_fp && rule.fp_gap)
        checks = check_add(checks, rule_fp_slot(rule, found->at.fp, caller->at.sp));
    checks = check_add(checks, return_slot);
    if (rule.kind == RULE_REALIGNED)
        checks = check_add(checks, found->at.fp + (uintptr_t)(intptr_t)rule.cfa_offset);
    trail_place(caller, found, checks, rule_uses_fp(rule) || (caller->needs_fp && !rule.fp_gap));
}

/* Where the innermost frame would be, were those found put after `old`. In bytes, since a count of
 * frames would take a division. */
ALWAYS_INLINE uintptr_t trail_end_after(const struct trail *trail, const struct frame *old,
                                        const struct frame *found_end) {
    return (uintptr_t)old + ((uintptr_t)found_end - (uintptr_t)trail->found);
}

ALWAYS_INLINE bool trail_has_room(const struct trail *trail, const struct frame *old,
                                  const struct frame *found_end) {
    return trail_end_after(trail, old, found_end) <= (uintptr_t)&trail->frames[STACK_MAX_FRAMES];
}

/* Puts the frames found after `old`, and returns the innermost. */
ALWAYS_INLINE struct frame *trail_join(struct trail *trail, struct frame *old,
                                       const struct frame *found_end) {
    trail->innermost = (struct frame *)trail_end_after(trail, old, found_end);
    while (found_end != trail->found) trail_extend(old++, --found_end);
    return trail->innermost;
}
