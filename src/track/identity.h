/* What a new block is given, whether it is the heap's or a registered one. An internal block takes
 * no number and no ordinal, so that Sumac's own work shifts neither. */
#pragma once

#include "stack/stack.h"
#include "track/blocks.h"
#include "track/scope.h"

ALWAYS_INLINE enum block_state identity_state(void) {
    if (UNLIKELY(scopes.internal)) return BLOCK_INTERNAL;
    return UNLIKELY(scopes.forever) ? BLOCK_FOREVER : BLOCK_LIVE;
}

ALWAYS_INLINE uint32_t identity_tag(enum block_state state) {
    return state == BLOCK_INTERNAL ? 0 : scopes.tag;
}

/* Call these inside a gate, so that no number is given out while the gates are closed. */
ALWAYS_INLINE uint64_t identity_next_number(void) {
    return atomic_fetch_add_explicit(&block_counter.last, 1, memory_order_relaxed) + 1;
}

ALWAYS_INLINE uint32_t identity_next_ordinal(struct stack_notes *notes) {
    return atomic_fetch_add_explicit(&notes->count, 1, memory_order_relaxed) + 1;
}
