/* Ordinals. An internal block takes neither an ordinal nor an allocation number, so that Sumac's
 * own work shifts neither. The shared counters are relaxed atomics, and publish nothing.
 *
 * Threads that allocate from one stack would contend for its counter. So once a stack is hot, a
 * thread reserves its ordinals in batches, and gives back what it has not used if it can. The
 * ordinals of a stack that only one thread uses have no gaps. */
#pragma once

#include "track/threads/numbers.h"

ALWAYS_INLINE struct stack_counter *counts_counter_for(struct track_thread *thread,
                                                       uint32_t stack) {
    return &thread->counters[stack % STACK_COUNTERS];
}

void counts_reserve_ordinals(struct stack_counter *counter, uint32_t stack);

/* Call it in a critical section. */
ALWAYS_INLINE uint32_t counts_next_ordinal(struct track_thread *thread, uint32_t stack) {
    struct stack_counter *counter = counts_counter_for(thread, stack);
    if (UNLIKELY(counter->stack != stack || !counter->left))
        counts_reserve_ordinals(counter, stack);
    counter->left--;
    return ++counter->last;
}

/* The highest ordinal that a block of this stack has had. The world must be stopped. */
uint32_t counts_last_ordinal(uint32_t stack);

/* The capacity of the heap's internal blocks, which statistics leave out. */
size_t counts_internal_bytes(void);
