/* Reading the stack without ever faulting, whatever the unwind tables say.
 *
 * A thread's own stack stays mapped while the thread runs, so its readable range is remembered in
 * TLS. Any other stack, such as a fiber's or a signal handler's, may be unmapped. There the kernel
 * is asked about each new OS page, and the answer lasts for one walk. No lock. */
#pragma once

#include "os/elf/image.h"

/* Addresses known to be readable. */
struct readable_range {
    uintptr_t low, high;
};

extern HIDDEN _Thread_local struct readable_range readable_own_stack;

ALWAYS_INLINE bool is_on_own_stack(uintptr_t address) {
    return address >= readable_own_stack.low && address < readable_own_stack.high;
}

/* What can be read from a live frame's stack pointer upwards, without asking the kernel. */
ALWAYS_INLINE struct readable_range readable_known_around(uintptr_t sp) {
    if (LIKELY(is_on_own_stack(sp))) return readable_own_stack;
    return (struct readable_range){sp, align_up(sp, MIN_OS_PAGE)};
}

/* Like readable_known_around, but first finds out whether `sp` is on a new part of the thread's own
 * stack. That may ask the kernel. */
struct readable_range readable_around(uintptr_t sp);

/* Reads a word that is known to be readable. */
READS_ANYTHING static inline uintptr_t readable_load(uintptr_t address) {
    return *(const any_word *)address;
}

/* Reads the word at any address, or returns false if it cannot be read. On success, *readable is a
 * readable range around the address. */
bool readable_read(struct readable_range *readable, uintptr_t address, uintptr_t *word);

/* Asks the kernel whether these bytes can be read now. */
bool readable_probe(uintptr_t address, size_t size);
