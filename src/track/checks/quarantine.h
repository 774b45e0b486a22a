/* Freed blocks that are held back from the heap, so that a write to one is seen when it leaves.
 *
 * A thread fills a batch of its own, and then swaps it, under the quarantine's lock, for the oldest
 * batch in the queue, whose blocks it verifies and gives back to the heap. If the lock is held, the
 * thread keeps its full batches until a later swap. Everything here is
 * called in a critical section unless it says otherwise. */
#pragma once

#include "heap/fast.h"
#include "track/errors/error.h"
#include "track/threads/safepoint.h"

enum { BATCH_BLOCKS = 124 };

struct batch_entry {
    struct header *header;
    size_t capacity;
};

struct batch {
    struct batch *next, *previous; /* in whichever batch_queue has it */
    size_t count, bytes;
    struct batch_entry entries[BATCH_BLOCKS];

    /* For the shared queue. */
    struct track_thread *filler;
    struct batch *fillers_next;
    uint64_t bytes_before; /* that had ever entered the queue */
};

extern HIDDEN struct quarantine_limits {
    size_t block;         /* a larger one would push out too much else, and is not held */
    _Atomic size_t batch; /* bytes at which a batch joins the queue; relaxed */
} quarantine_limits;

/* While it is off, it takes only pinned blocks. Call it at start-up or with the world stopped. */
void quarantine_enable(bool on);

/* Queues the thread's batch, if it has one, and gives it another if there is memory. */
void quarantine_swap_batch(struct track_thread *thread);

/* Takes a block whose header is marked as freed. The thread must have a batch. */
ALWAYS_INLINE void quarantine_hold(struct track_thread *thread, struct header *header,
                                   size_t capacity) {
    struct batch *batch = thread->batch;
    ASSERT(in_critical_section(thread) && batch->count < BATCH_BLOCKS,
           "the batch is ours, and has room");
    ASSERT_COSTLY(heap_partition_at(header) == PARTITION_COMPACT || header_is_freed(header),
                  "only a freed block enters the quarantine");
    batch->entries[batch->count++] = (struct batch_entry){header, capacity};
    batch->bytes += capacity;
    thread_count(&thread->quarantined_bytes, capacity);
    if (UNLIKELY(batch->count == BATCH_BLOCKS ||
                 batch->bytes >= LOAD_RELAXED(quarantine_limits.batch)))
        quarantine_swap_batch(thread);
}

/* Reports the thread's damaged blocks, which are never used again. Not in a critical section. */
void quarantine_report_damage(struct track_thread *thread, struct error_context context);

/* Keeps a copy of the header of a large block that goes straight back to the heap, whose memory may
 * then be purged or unmapped. Recalling gives the header's address and the copy, or NULL, and may
 * be done anywhere. */
void quarantine_remember(const struct header *header);
const struct header *quarantine_recall(const void *pointer, struct header *copy);

/* The last of those copies, under the quarantine's lock. */
enum { REMEMBERED = 64 };
extern HIDDEN struct remembered {
    struct remembered_block {
        const struct header *address;
        struct header copy;
    } ring[REMEMBERED];
    size_t count;
} quarantine_remembered;

/* While the game visits its blocks, nothing leaves the queue, and freed blocks numbered up to this
 * join it unfilled. It is 0 otherwise, and changes only while the world is stopped. */
extern HIDDEN uint64_t quarantine_pinned_up_to;

/* Pin with the world stopped, and unpin with it running. */
void quarantine_pin(void);
void quarantine_unpin(void);

/* Empties the quarantine, freed samples too. If the world cannot be stopped, other threads keep
 * their own batches. Not in a critical section. */
void quarantine_drain(void);

/* How many of the heap's bytes it holds. Call it anywhere. */
size_t quarantine_bytes(void);

/* For the child. */
void quarantine_after_fork(void);
