/* Purging by age. The background thread does it if there is one, and otherwise the game's threads
 * do, in short slices. Call these with no lock held. */
#pragma once

#include "heap/local/thread_heap.h"
#include "os/threads/background_thread.h"

/* Called when this thread's countdown has run out. Restarts it. */
void housekeeping_tick(struct thread_heap *heap);

/* The same from a fast path. If the caller needs its vector registers, the next free does it. */
void housekeeping_tick_for(const void *caller, struct thread_heap *heap);

/* Called at the end of a slow path, which counts as so many frees. */
static inline void housekeeping_count(struct thread_heap *heap, int frees) {
    STORE_RELAXED(heap->activity, LOAD_RELAXED(heap->activity) + 1);
    if (UNLIKELY((heap->countdown -= frees) < 0)) housekeeping_tick(heap);
    if (UNLIKELY(LOAD_RELAXED(heap->arena->wants_prefault)))
        background_wake();
    else
        background_unpark();
}

/* The same for one that may have given memory back to an arena. `heap` may be NULL. */
void housekeeping_note_release(struct thread_heap *heap, int frees);

void housekeeping_after_fork(void);
