/* Decides when the pass in pass.h runs, and on which thread.
 *
 * A timed pass is due once in each pass_period_ms, and a freed level is back with the kernel within
 * 3 purge_delays. The background thread takes these passes if there is one. Otherwise the control
 * thread does, if there is one, and so do the game's threads, in short slices. The game's threads
 * look at the clock only while they call the heap, so a process with one thread purges nothing
 * while it sleeps.
 *
 * A thread that takes new memory also does a slice of the pass that growth has started. So the
 * footprint follows what is in use, however fast levels change.
 *
 * Call these functions with no lock held. */
#pragma once

#include "heap/local/thread_heap.h"
#include "os/threads/background_thread.h"

/* Called when this thread's countdown has run out. Restarts it. */
void housekeeping_tick(struct thread_heap *heap);

/* housekeeping_tick for a fast path. If `caller` needs its vector registers kept, this does
 * nothing, and the next free ticks instead. */
void housekeeping_tick_for(const void *caller, struct thread_heap *heap);

/* Called after the thread has taken new memory. Starts or carries on a pass if growth calls for
 * one. */
void housekeeping_note_growth(struct thread_heap *heap);

/* Called at the end of a slow path, which counts in the countdown as `frees` frees. */
static inline void housekeeping_count(struct thread_heap *heap, int frees) {
    STORE_RELAXED(heap->activity, LOAD_RELAXED(heap->activity) + 1);
    heap->frees_at_zero -= (uint32_t)frees; /* thread_heap_frees counts only real frees */
    if (UNLIKELY((heap->countdown -= frees) < 0)) housekeeping_tick(heap);
    if (UNLIKELY(heap->has_grown)) housekeeping_note_growth(heap);
    background_unpark();
}

/* housekeeping_count for a slow path that may have given memory back to an arena. `heap` may be
 * NULL. */
void housekeeping_note_release(struct thread_heap *heap, int frees);

void housekeeping_after_fork(void);
