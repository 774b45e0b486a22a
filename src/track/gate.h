/* The gates. Every tracked call changes the heap and its blocks' headers only inside its thread's
 * gate, so whoever has closed them all sees a heap at rest.
 *
 * A thread raises its depth and then reads `gates`; the closer sets `gates` and then reads every
 * depth. Each side needs a full barrier between its two steps. The closer supplies both, with
 * membarrier, so that passing a gate costs no locked instruction. Where the kernel refuses, `gates`
 * is never zero and every thread supplies its own. */
#pragma once

#include "track/thread.h"

extern HIDDEN _Atomic uint32_t gates;

void gates_start(void);
void gate_wait(struct track_thread *thread);

/* Gates nest. On entry to the tracker, being inside means that a signal handler interrupted it, or
 * that the API layer holds the gate: the thread's record may then be half updated. */
ALWAYS_INLINE bool gate_is_entered(const struct track_thread *thread) {
    return atomic_load_explicit(&thread->depth, memory_order_relaxed) != 0;
}

ALWAYS_INLINE void gate_enter(struct track_thread *thread) {
    uint32_t depth = atomic_load_explicit(&thread->depth, memory_order_relaxed);
    atomic_store_explicit(&thread->depth, depth + 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    /* Pairs with the release in gates_open. */
    if (UNLIKELY(atomic_load_explicit(&gates, memory_order_acquire))) gate_wait(thread);
}

ALWAYS_INLINE void gate_leave(struct track_thread *thread) {
    uint32_t depth = atomic_load_explicit(&thread->depth, memory_order_relaxed);
    /* Pairs with the load by which the closer sees the thread outside. */
    atomic_store_explicit(&thread->depth, depth - 1, memory_order_release);
}

/* Whether a signal handler, or a call from a debugger, has interrupted Sumac on this thread. */
bool gate_is_interrupted(void);

/* Waits until no other thread is inside a gate, and keeps them out until gates_open. The calls
 * nest, and the closing thread may still allocate. It must not take the loader's lock or any of
 * libc's meanwhile. Returns false, having done nothing, in a signal handler that interrupted Sumac:
 * the heap is not at rest then. */
bool gates_close(void);
void gates_open(void);

/* In the child of a fork, forgets the threads that were closing or waiting at the gates. */
void gates_after_fork(void);
