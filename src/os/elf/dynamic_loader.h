/* What glibc's dynamic loader needs of a malloc. There is no lock.
 *
 * A thread's first use of a TLS descriptor may call the heap, and the code around that use counts
 * on every register to survive. Before glibc 2.40, the loader on x86 saves none of the vector
 * registers. So the heap's slow paths save them when the loader is the caller. */
#pragma once

#include "base/base.h"

/* Whether the running glibc is at least 2.minor. */
bool os_glibc_is_at_least(unsigned minor);

/* The loader's addresses if it fails to save the vector registers, and otherwise empty.
 * os_examine_loader sets this at start-up, and it is constant afterwards. */
extern HIDDEN struct range os_careless_loader;
void os_examine_loader(void);

ALWAYS_INLINE bool os_must_keep_vectors(const void *caller) {
    return UNLIKELY((uintptr_t)caller < os_careless_loader.end) &&
           (uintptr_t)caller >= os_careless_loader.start;
}

/* Room for x87, SSE, AVX and AVX-512 state. */
struct vector_state {
    _Alignas(64) unsigned char bytes[2688];
};
void os_save_vectors(struct vector_state *state);
void os_restore_vectors(const struct vector_state *state);

/* Saves the registers, and puts them back when the enclosing scope ends. */
#define KEEP_VECTORS()                                                                             \
    struct vector_state kept_vectors __attribute__((cleanup(os_restore_vectors)));                 \
    os_save_vectors(&kept_vectors)
