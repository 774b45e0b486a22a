/* Finds the site of a free. Unwinding at every free would be about a third of tracking's cost, and
 * nearly all frees come from a few calls in the code. So the first 256 frees from a call record
 * their whole stack. The call is then hot, and later frees record only its own frame, unless
 * free_stacks=all. There is no lock. */
#pragma once

#include "stack/modules/modules.h"
#include "track/core/site.h"

enum { HOT_CALLS = 4096, HOT_SITE_BITS = 26 };

/* Each entry is 0, or has a call's key in the high bits and its site in the low ones. A release
 * store publishes the site, and pairs with the acquire in free_site_of. */
extern HIDDEN _Atomic uint64_t hot_calls[HOT_CALLS];

ALWAYS_INLINE size_t hot_call_index(const void *caller) {
    return (uintptr_t)caller % HOT_CALLS;
}

/* The address bits that the index does not use, mixed with the epoch so that keys go stale when a
 * module is replaced. */
ALWAYS_INLINE uint64_t hot_call_key(const void *caller) {
    uint64_t epoch = atomic_load_explicit(&modules_epoch, memory_order_relaxed);
    return ((uintptr_t)caller / HOT_CALLS + epoch * 0x9e3779b1) << HOT_SITE_BITS;
}

/* Captures the whole stack, and counts the call. */
uint32_t free_site_capture(struct track_thread *thread, const void *caller);

ALWAYS_INLINE uint32_t free_site_of(struct track_thread *thread, const void *caller) {
    uint64_t site = hot_call_key(caller) ^
                    atomic_load_explicit(&hot_calls[hot_call_index(caller)], memory_order_acquire);
    if (LIKELY(site >> HOT_SITE_BITS == 0 && !scopes.site)) return (uint32_t)site;
    return free_site_capture(thread, caller);
}

/* Whether the rest of this site's stack was left out. */
bool free_site_is_cut(uint32_t site);
