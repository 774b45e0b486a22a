#include "track/free_site.h"

#include "os/options.h"

_Static_assert(SITES_MAX <= 1 << BUSY_SITE_BITS, "a site fits below a key");

_Atomic uint64_t busy_calls[BUSY_CALLS];

/* Of whole captures, for each place in busy_calls. Threads may lose each other's counts. */
static _Atomic uint8_t captures[BUSY_CALLS];

/* Whether this is the 256th capture, at which the count wraps. */
static bool makes_call_busy(size_t index) {
    uint8_t count = atomic_load_explicit(&captures[index], memory_order_relaxed) + 1;
    atomic_store_explicit(&captures[index], count, memory_order_relaxed);
    return count == 0;
}

uint32_t free_site_capture(struct track_thread *thread, const void *caller) {
    struct stack_notes *notes;
    uint32_t whole = site_capture(thread, caller, &notes);
    size_t index = busy_call_index(caller);
    if (whole && !scopes.site && options.free_stacks == FREE_STACKS_AUTO &&
        makes_call_busy(index)) {
        uint64_t key = busy_call_key(caller);
        uint32_t site = site_of_stack(stack_of_one_frame(caller), &notes);
        if (site) atomic_store_explicit(&busy_calls[index], key | site, memory_order_release);
    }
    return whole;
}

bool free_site_is_cut(uint32_t site) {
    uint32_t stack = site_get(site)->stack;
    return options.free_stacks == FREE_STACKS_AUTO && !site_get(site)->file &&
           stack != STACK_EMPTY && stack_top(stack).caller == STACK_EMPTY;
}
