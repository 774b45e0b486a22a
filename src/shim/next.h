/* Finds the next definition of a name that Sumac passes through. That definition is libc's or
 * another preload's. */
#pragma once

#include "os/elf/symbols.h"
#include "os/output.h"

#include <stdatomic.h>

/* Relaxed: every thread would find the same address. */
static inline void *next_definition(const char *name, void *_Atomic *known) {
    if (!LOAD_RELAXED(*known)) STORE_RELAXED(*known, os_next_definition(name));
    if (!LOAD_RELAXED(*known))
        os_fatal("cannot find %s in libc. Sumac needs a dynamically linked glibc.", name);
    return LOAD_RELAXED(*known);
}

/* Finds the definition at start-up, so that no later call needs the loader's lock. */
#define FIND_NEXT(name)                                                                            \
    static void *_Atomic next_##name;                                                              \
    __attribute__((constructor(101))) static void find_next_##name(void) {                         \
        STORE_RELAXED(next_##name, os_next_definition(#name));                                     \
    }

#define NEXT(name) ((__typeof__(name) *)next_definition(#name, &next_##name))

/* Put this on a name that a game which links the archive may define for itself. */
#define WEAK __attribute__((weak))
