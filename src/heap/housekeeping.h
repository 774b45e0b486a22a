/* When the pass in pass.h runs, and on which thread. The background thread takes the timed passes
 * if there is one, and otherwise the game's threads do, in short slices. A thread that takes new
 * memory does a slice of the pass that growth has started. Call these with no lock held. */
#pragma once

#include "heap/local/thread_heap.h"
#include "os/threads/background_thread.h"

/* Called when this thread's countdown has run out. Restarts it. */
void housekeeping_tick(struct thread_heap *heap);

/* The same from a fast path. If the caller needs its vector registers, the next free does it. */
void housekeeping_tick_for(const void *caller, struct thread_heap *heap);

void housekeeping_note_growth(struct thread_heap *heap);

/* Called at the end of a slow path, which counts as so many frees. */
static inline void housekeeping_count(struct thread_heap *heap, int frees) {
    STORE_RELAXED(heap->activity, LOAD_RELAXED(heap->activity) + 1);
    heap->frees_at_zero -= (uint32_t)frees; /* they are not real ones */
    if (UNLIKELY((heap->countdown -= frees) < 0)) housekeeping_tick(heap);
    if (UNLIKELY(heap->has_grown)) housekeeping_note_growth(heap);
    background_unpark();
}

/* The same for one that may have given memory back to an arena. `heap` may be NULL. */
void housekeeping_note_release(struct thread_heap *heap, int frees);

void housekeeping_after_fork(void);
