/* Purging by age, in short slices, on the game's own threads. It has a lock of its own. */
#pragma once

#include "heap/local/thread_heap.h"

/* Called, with no lock held, when a thread's countdown has run out. Restarts it. */
void housekeeping_tick(struct thread_heap *heap);

/* Counts work on a slow path as so many frees. */
static inline void housekeeping_count(struct thread_heap *heap, int frees) {
    if (UNLIKELY((heap->countdown -= frees) < 0)) housekeeping_tick(heap);
}

/* For fork. */
void housekeeping_lock(void);
void housekeeping_unlock(void);
