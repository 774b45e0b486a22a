/* What the tracker keeps for each thread. A record is written only by its owner, or by a thread
 * that has stopped the world. A new thread takes over an ended thread's record as it is, so nothing
 * need happen when a thread ends. */
#pragma once

#include "base/pool.h"
#include "os/lock.h"
#include "os/threads/thread_registry.h"
#include "stack/stack.h"
#include "track/profile/log.h"

struct header;

enum { THREAD_DAMAGED_MAX = 4, STACK_COUNTERS = 2048, TAGS_MAX = 256 };

/* The allocation numbers that a thread has reserved. See numbers.h. */
struct number_range {
    _Atomic uint64_t last, given; /* the thread's last number, and how many it has given out */
    uint64_t end;
    const _Atomic uint64_t *rival; /* the range is given up once this is above `end` */
    uint64_t run_began;            /* `given` when another thread last reserved a range */
    uint64_t pressure;             /* rises while the runs between such interruptions are short */
};

/* Batches of freed blocks, oldest first. See quarantine.h. */
struct batch_queue {
    struct batch *oldest, *newest;
    size_t count, bytes;
};

/* The ordinals that a thread has reserved for a stack. See numbers.h. */
struct stack_counter {
    uint32_t stack, site;
    uint32_t last;        /* the ordinal given out last */
    uint16_t left, batch; /* ordinals left in the batch, and the batch's size */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart */
struct track_thread {
    /* How many critical sections the thread is in. safepoint.h says what it pairs with. */
    _Alignas(CACHE_LINE) _Atomic uint32_t depth;
    struct stack_thread stack;
    struct number_range numbers;
    struct batch *batch; /* the quarantine batch that the thread is filling, or NULL */

    /* Only the sums over all records mean anything, since any thread may free a block. They are
     * atomic so that they can be read at any time, and order nothing. */
    _Atomic size_t live_blocks, live_bytes, quarantined_bytes, internal_bytes;

    /* Blocks found damaged as they left the quarantine, to be reported after the critical
     * section. */
    uint32_t damaged_count;
    struct header *damaged[THREAD_DAMAGED_MAX];

    struct batch_queue unqueued; /* full batches that found the quarantine locked */
    struct batch_queue spares;   /* empty batches */
    size_t spares_wanted;        /* how many batches it made while the quarantine was locked */

    /* Other threads read or write these. */
    _Alignas(CACHE_LINE) struct thread_record record;
    struct recycler parcels;
    /* Its own batches; the quarantine's lock guards these. */
    struct batch *oldest_queued, *newest_queued;

    _Alignas(CACHE_LINE) struct profile_log log;

    /* Mostly untouched, and so not resident. */
    struct stack_counter counters[STACK_COUNTERS]; /* a cache, by stack */
};

extern HIDDEN _Thread_local struct track_thread *this_thread;

/* Call it once, before tracking begins. */
void thread_start(void);

struct track_thread *thread_attach(void);

/* The calling thread's record, or NULL if there is no memory for one. */
ALWAYS_INLINE struct track_thread *thread_get(void) {
    return LIKELY(this_thread) ? this_thread : thread_attach();
}

/* Adds without a locked instruction, to a count in the caller's own record. */
ALWAYS_INLINE void thread_count(_Atomic size_t *count, size_t change) {
    size_t now = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, now + change, memory_order_relaxed);
}

/* All records. Listing them takes no lock. */
extern HIDDEN struct thread_registry track_thread_registry;
struct track_thread *thread_first(void);

static inline struct track_thread *thread_of(struct thread_record *record) {
    return record ? CONTAINER_OF(record, struct track_thread, record) : NULL;
}

#define EACH_TRACK_THREAD(thread)                                                                  \
    for (struct track_thread * (thread) = thread_first(); (thread);                                \
         (thread) = thread_of((thread)->record.next))

/* About the most threads that there have been at once. */
size_t thread_record_count(void);

/* A record for a thread that could get none, to be used only while it keeps the world stopped. */
struct track_thread *thread_spare(void);

/* Call it in the child of a fork. */
void thread_after_fork(void);
