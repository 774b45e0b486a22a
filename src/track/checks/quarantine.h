/* The quarantine holds freed blocks back from the heap, so that a write to a freed block is seen
 * when the block leaves. A block leaves once about options.quarantine bytes have been freed after
 * it.
 *
 * A thread fills a batch of its own. It then takes the quarantine's lock, queues the full batch,
 * and takes out the oldest batch, whose blocks it verifies and gives back to the heap. If another
 * thread holds the lock, the thread does not wait, but keeps its full batches until a later swap.
 *
 * Call these functions in a critical section, unless a comment says otherwise. */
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

    /* These members are used only while the batch is in the shared queue. */
    struct track_thread *filler;
    struct batch *fillers_next;
    uint64_t bytes_before; /* the bytes that had entered the queue before this batch */
};

extern HIDDEN struct quarantine_limits {
    size_t block; /* the largest block that is held; a larger one would push out too many others */
    _Atomic size_t batch; /* bytes at which a batch joins the queue; relaxed */
} quarantine_limits;

/* While the quarantine is off, it takes only pinned blocks. Call this at start-up or with the world
 * stopped. */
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

/* quarantine_remember keeps a copy of the header of a large block that goes straight back to the
 * heap, since the block's memory may then be purged or unmapped. quarantine_recall finds the copy
 * by the game's pointer, and returns the header's old address or NULL. quarantine_recall needs no
 * critical section. */
void quarantine_remember(const struct header *header);
const struct header *quarantine_recall(const void *pointer, struct header *copy);

/* The latest headers given to quarantine_remember. The quarantine's lock guards them. */
enum { REMEMBERED = 64 };
extern HIDDEN struct remembered {
    struct remembered_block {
        const struct header *address;
        struct header copy;
    } ring[REMEMBERED];
    size_t count;
} quarantine_remembered;

/* While the game visits its blocks, the quarantine is pinned: nothing leaves the queue, and a freed
 * block whose number is at most this value joins the queue unfilled. The value is 0 otherwise, and
 * changes only while the world is stopped. */
extern HIDDEN uint64_t quarantine_pinned_up_to;

/* Pin with the world stopped, and unpin with it running. */
void quarantine_pin(void);
void quarantine_unpin(void);

/* Empties the quarantine, freed samples too. If the world cannot be stopped, other threads keep
 * their own batches. Not in a critical section. */
void quarantine_drain(void);

/* How many of the heap's bytes are in the quarantine. Call it anywhere. */
size_t quarantine_bytes(void);

/* Call it in the child of a fork. */
void quarantine_after_fork(void);
