/* Safepoints. A tracked call changes the heap and its blocks' headers only inside a critical
 * section, and a thread outside one is at a safepoint. Stopping the world waits until every other
 * thread is at a safepoint and keeps it there, so the heap is consistent.
 *
 * A thread raises its depth and then reads safepoint_flags. The stopping thread sets the flags and
 * then reads every depth. Each side needs a full barrier between its two steps. The stopping thread
 * supplies both, with membarrier, so a critical section costs no locked instruction. Where the
 * kernel refuses, the flags are never zero and every thread supplies its own barrier. */
#pragma once

#include "os/assert.h"
#include "os/threads/pause.h"
#include "track/threads/thread.h"

extern HIDDEN _Atomic uint32_t safepoint_flags;

void safepoint_start(void);
void safepoint_wait(struct track_thread *thread);

/* Critical sections nest. If a thread is in one on entry to the tracker, either the API layer began
 * it, or a signal handler has interrupted the tracker and the thread's record may be half
 * updated. */
ALWAYS_INLINE bool in_critical_section(const struct track_thread *thread) {
    return atomic_load_explicit(&thread->depth, memory_order_relaxed) != 0;
}

ALWAYS_INLINE void critical_begin(struct track_thread *thread) {
    uint32_t depth = atomic_load_explicit(&thread->depth, memory_order_relaxed);
    atomic_store_explicit(&thread->depth, depth + 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    /* Pairs with the release in resume_the_world. */
    if (UNLIKELY(atomic_load_explicit(&safepoint_flags, memory_order_acquire)))
        safepoint_wait(thread);
}

ALWAYS_INLINE void critical_end(struct track_thread *thread) {
    uint32_t depth = atomic_load_explicit(&thread->depth, memory_order_relaxed);
    ASSERT(depth, "a critical section that ends has begun");
    /* Pairs with the load by which the stopping thread sees this one at a safepoint. */
    atomic_store_explicit(&thread->depth, depth - 1, memory_order_release);
}

/* critical_begin and critical_end, for a thread that may have no record yet. The layers above put
 * their own calls of the heap between these two. */
void track_enter(void);
void track_leave(void);

/* Whether a signal handler, or a call from a debugger, has interrupted Sumac on this thread. */
bool thread_is_interrupted(void);

/* A pause (os/threads/pause.h) that holds every other thread at a safepoint, and takes the heap's
 * locks, until resume_the_world. The calls nest, and the stopping thread may still allocate. It
 * must not take the loader's lock or any of libc's meanwhile. Returns false, having done nothing,
 * in a signal handler that interrupted Sumac, since the heap may be inconsistent then. */
bool stop_the_world_in(int attempts);
void resume_the_world(void);

static inline bool stop_the_world(void) {
    return stop_the_world_in(PAUSE_UNTIL_DONE);
}

/* Stops the world after a crash. It waits at most 100 ms, and goes on whether or not every thread
 * has stopped. If it returns true, call resume_the_world. */
bool try_to_stop_the_world(void);

/* Call it in a copy of the process, which may have been made in any state. The copy's only thread
 * then goes on as if it had stopped the world and held every lock. Whatever other threads were
 * changing stays half done. */
void take_over_the_world(void);

/* Whether the calling thread has stopped the world. */
bool world_is_stopped(void);

/* In the child of a fork, forgets the threads that were stopping the world or waiting for it. */
void safepoint_after_fork(void);
