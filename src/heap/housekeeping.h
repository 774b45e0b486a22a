/* Purging by age, a slice at a time, on the game's own threads. */
#pragma once

#include "heap/thread_heap.h"

/* Called, with no lock held, when a thread's countdown has run out. Restarts it. */
void housekeeping_tick(struct thread_heap *heap);

/* Counts work on a slow path as so many frees. */
static inline void housekeeping_count(struct thread_heap *heap, int frees) {
    if (UNLIKELY((heap->countdown -= frees) < 0)) housekeeping_tick(heap);
}

/* Comes before the list of thread heaps in the lock order. */
void housekeeping_lock(void);
void housekeeping_unlock(void);
