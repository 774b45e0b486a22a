/* Where a block is being freed. Unwinding at every free would be a third of tracking's cost, and
 * nearly all frees come from a few calls. So once a call has run often, its site is its own frame
 * alone, unless the option free_stacks says otherwise. No lock. */
#pragma once

#include "stack/modules.h"
#include "track/site.h"

enum { BUSY_CALLS = 4096, BUSY_SITE_BITS = 26 };

/* A call's key above its site, or 0. Storing one pairs with the load below, for the site's sake. */
extern HIDDEN _Atomic uint64_t busy_calls[BUSY_CALLS];

ALWAYS_INLINE size_t busy_call_index(const void *caller) {
    return (uintptr_t)caller % BUSY_CALLS;
}

/* The rest of the address, mixed with what changes when an address comes to mean other code. */
ALWAYS_INLINE uint64_t busy_call_key(const void *caller) {
    uint64_t epoch = atomic_load_explicit(&modules_epoch, memory_order_relaxed);
    return ((uintptr_t)caller / BUSY_CALLS + epoch * 0x9e3779b1) << BUSY_SITE_BITS;
}

/* Captures the whole stack, and counts the call. */
uint32_t free_site_capture(struct track_thread *thread, const void *caller);

ALWAYS_INLINE uint32_t free_site_of(struct track_thread *thread, const void *caller) {
    uint64_t site =
        busy_call_key(caller) ^
        atomic_load_explicit(&busy_calls[busy_call_index(caller)], memory_order_acquire);
    if (LIKELY(site >> BUSY_SITE_BITS == 0 && !scopes.site)) return (uint32_t)site;
    return free_site_capture(thread, caller);
}

/* Whether the rest of this site's stack was left out. */
bool free_site_is_cut(uint32_t site);
