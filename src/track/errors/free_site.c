#include "track/errors/free_site.h"

#include "config/options.h"

_Static_assert(SITES_MAX <= 1 << HOT_SITE_BITS, "a site fits below a key");

_Atomic uint64_t hot_calls[HOT_CALLS];

/* Counts of whole captures, one for each slot of hot_calls. Relaxed: a lost update does no harm. */
static _Atomic uint8_t captures[HOT_CALLS];

/* Whether this is the 256th capture, at which the count wraps. */
static bool makes_call_hot(size_t index) {
    uint8_t count = atomic_load_explicit(&captures[index], memory_order_relaxed) + 1;
    atomic_store_explicit(&captures[index], count, memory_order_relaxed);
    return count == 0;
}

uint32_t free_site_capture(struct track_thread *thread, const void *caller) {
    uint32_t whole = site_capture(thread, caller);
    size_t index = hot_call_index(caller);
    if (whole && !scopes.site && options.free_stacks == FREE_STACKS_AUTO && makes_call_hot(index)) {
        uint64_t key = hot_call_key(caller);
        uint32_t site = site_of_stack(stack_of_one_frame(caller));
        if (site) atomic_store_explicit(&hot_calls[index], key | site, memory_order_release);
    }
    return whole;
}

bool free_site_is_cut(uint32_t site) {
    uint32_t stack = site_get(site)->stack;
    return options.free_stacks == FREE_STACKS_AUTO && !site_get(site)->text &&
           stack != STACK_EMPTY && stack_top(stack).caller == STACK_EMPTY;
}
