/* The counters that all threads share: allocation numbers, ordinals and the bytes in internal
 * blocks. An internal block takes no number and no ordinal, so that Sumac's own work shifts
 * neither. They are relaxed atomics, and publish nothing. */
#pragma once

#include "stack/stack.h"

/* Every tracked allocation writes it, so it has a cache line to itself. */
extern HIDDEN struct block_counter { _Alignas(CACHE_LINE) _Atomic uint64_t last; } block_counter;

static inline uint64_t counts_last_number(void) {
    return atomic_load_explicit(&block_counter.last, memory_order_relaxed);
}

/* Call these two in a critical section, so that no number is given out while the world is
 * stopped. */
ALWAYS_INLINE uint64_t counts_next_number(void) {
    return atomic_fetch_add_explicit(&block_counter.last, 1, memory_order_relaxed) + 1;
}

ALWAYS_INLINE uint32_t counts_next_ordinal(struct stack_data *data) {
    return atomic_fetch_add_explicit(&data->count, 1, memory_order_relaxed) + 1;
}

/* The capacity of the heap's internal blocks, which statistics leave out. The change may wrap. */
void counts_add_internal(size_t change);
size_t counts_internal_bytes(void);
