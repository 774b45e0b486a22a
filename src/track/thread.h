/* What the tracker keeps for each thread. A record is written by its thread alone, or by whoever
 * has closed the gates. Records are never unmapped: once a thread is dead a new one inherits its
 * record as it is, so nothing needs to happen when a thread ends. */
#pragma once

#include "os/thread.h"
#include "stack/stack.h"

/* On the definition of a variable that every call reads and few write, so that these share a cache
 * line and an OS page, instead of lying between large tables. */
#define READ_MOSTLY __attribute__((section(".data.read_mostly")))

struct header;

enum { THREAD_DAMAGED_MAX = 4 };

struct track_thread {
    /* How deep the thread is inside its gate. See gate.h for what it pairs with. */
    _Alignas(CACHE_LINE) _Atomic uint32_t depth;
    struct stack_thread stack;
    struct batch *batch; /* its part of the quarantine, or NULL */

    /* Only the sums over all records mean anything, since any thread may free a block. They are
     * atomic so that they can be read at any time, and order nothing. */
    _Atomic size_t live_blocks, live_bytes, quarantined_bytes;

    /* Blocks that left the quarantine changed, to be reported outside the gate. */
    uint32_t damaged_count;
    struct header *damaged[THREAD_DAMAGED_MAX];

    struct os_thread_id owner; /* guarded by the lock of the list; zero if there is none */
    struct track_thread *next;
};

extern HIDDEN _Thread_local struct track_thread *this_thread;

struct track_thread *thread_adopt(void);

/* The calling thread's record, or NULL if there is no memory for one. */
ALWAYS_INLINE struct track_thread *thread_get(void) {
    return LIKELY(this_thread) ? this_thread : thread_adopt();
}

/* Adds without a locked instruction, to a count in the caller's own record. */
ALWAYS_INLINE void thread_count(_Atomic size_t *count, size_t change) {
    size_t now = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, now + change, memory_order_relaxed);
}

/* The list of all records, which needs no lock to read. */
struct track_thread *thread_first(void);

/* A record for a thread that has none, to be used only while it keeps the gates closed. */
struct track_thread *thread_spare(void);

void thread_before_fork(void);
void thread_after_fork(bool in_child);
