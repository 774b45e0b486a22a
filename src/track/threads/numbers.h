/* Allocation numbers and ordinals. There is no lock. Every atomic is relaxed, since whatever orders
 * two calls of the game's also orders their numbers.
 *
 * Each thread takes numbers from a range of its own, so that a tracked call usually writes nothing
 * that another thread reads. A thread gives up the rest of its range as soon as another thread has
 * reserved a later range. So numbers rise in the order of the calls, and a deterministic game gets
 * the same numbers in every run. A game that allocates on one thread has no gaps.
 *
 * Under that rule alone, threads that allocate at the same time would contend for every number. So
 * a thread that is often interrupted becomes *independent*, and keeps its range until the next
 * numbers_cut. Nothing is lost, since such a thread's numbers would differ between runs anyway. */
#pragma once

#include "track/threads/thread.h"

enum { SHORT_NUMBER_BITS = 42 }; /* what a compact header has room for */

extern HIDDEN struct numbers {
    _Alignas(CACHE_LINE) _Atomic uint64_t reserved; /* the end of the newest range */
    _Alignas(CACHE_LINE) _Atomic uint64_t cut;      /* the result of the latest cut */
    _Atomic bool are_long; /* numbers are about to outgrow SHORT_NUMBER_BITS */
} numbers;

/* Returns the first number of a new range. */
uint64_t numbers_reserve(struct number_range *range);

/* Call it in a critical section, so that no number is given out while the world is stopped. */
ALWAYS_INLINE uint64_t numbers_next(struct track_thread *thread) {
    struct number_range *range = &thread->numbers;
    uint64_t number = LOAD_RELAXED(range->last) + 1;
    if (UNLIKELY(number > range->end || LOAD_RELAXED(*range->rival) > range->end))
        number = numbers_reserve(range);
    STORE_RELAXED(range->last, number);
    STORE_RELAXED(range->given, LOAD_RELAXED(range->given) + 1);
    return number;
}

/* The highest number so far, and how many have been given out. Both visit every thread. */
uint64_t numbers_last(void);
uint64_t numbers_given(void);

/* Returns the highest number so far, and makes sure that every later block gets a higher one. */
uint64_t numbers_cut(void);

/* A block's ordinal counts the allocations from its stack, and is K in the stable id STACK#K. An
 * internal block takes neither an ordinal nor an allocation number, so that Sumac's own work shifts
 * neither.
 *
 * Threads that allocate from one stack would contend for its counter. So once a stack is hot, a
 * thread reserves ordinals in batches, and gives back the unused ones if it can. The ordinals of a
 * stack that only one thread uses have no gaps. */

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
