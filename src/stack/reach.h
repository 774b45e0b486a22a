/* Reading the stack without ever faulting, whatever the unwind tables claim.
 *
 * A thread's own stack cannot go away while the thread runs, so what is learnt about it is kept,
 * in the thread. Any other stack, a fiber's or a signal handler's, can: there the kernel is asked
 * about each new OS page, and the answer lasts for one walk. No lock. */
#pragma once

#include "os/base.h"

/* The smallest OS page: what holds for one address holds for this much around it. */
#define REACH_UNIT ((uintptr_t)4096)

/* Addresses known to be readable. */
struct reach {
    uintptr_t low, high;
};

extern HIDDEN _Thread_local struct reach reach_own_stack;

ALWAYS_INLINE bool reach_is_own_stack(uintptr_t address) {
    return address >= reach_own_stack.low && address < reach_own_stack.high;
}

/* What can be read from a live frame's stack pointer upwards, without asking the kernel. */
ALWAYS_INLINE struct reach reach_known_around(uintptr_t sp) {
    if (LIKELY(reach_is_own_stack(sp))) return reach_own_stack;
    return (struct reach){sp, align_up(sp, REACH_UNIT)};
}

/* The same, after finding out whether the frame is on a new part of the thread's own stack. */
struct reach reach_around(uintptr_t sp);

/* Reads a word within reach. It belongs to another frame, which sanitizers would object to. */
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
reach_load(uintptr_t address) {
    typedef uintptr_t any_word __attribute__((aligned(1), may_alias));
    return *(const any_word *)address;
}

/* Reads a word anywhere, if it can be read, and moves the reach there. */
bool reach_read(struct reach *reach, uintptr_t address, uintptr_t *word);

/* Asks the kernel whether these bytes can be read now. */
bool reach_probe(uintptr_t address, size_t size);
