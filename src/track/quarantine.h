/* Freed blocks that are held back from the heap, so that a write to one is seen when it leaves.
 *
 * A thread fills a batch of its own, and then swaps it, under the quarantine's lock, for the oldest
 * batch in the queue, whose blocks it verifies and gives back to the heap. Everything here is
 * called inside a gate unless it says otherwise. */
#pragma once

#include "track/fault.h"
#include "track/thread.h"

enum { BATCH_BLOCKS = 126 };

struct held {
    struct header *header;
    size_t capacity;
};

struct batch {
    struct batch *next; /* first, so that a batch comes back from its pool still empty */
    size_t count, bytes;
    struct held places[BATCH_BLOCKS];
    const struct track_thread *filler;
};

extern HIDDEN struct quarantine_limits {
    size_t block; /* a larger one would push out too much else, and is not held */
    size_t batch; /* bytes at which a batch joins the queue */
} quarantine_limits;

void quarantine_start(void);

/* Queues the thread's batch, if it has one, and gives it another if there is memory. */
void quarantine_swap_batch(struct track_thread *thread);

/* Takes a block whose header is sealed as freed. The thread must have a batch. */
ALWAYS_INLINE void quarantine_hold(struct track_thread *thread, struct header *header,
                                   size_t capacity) {
    struct batch *batch = thread->batch;
    batch->places[batch->count++] = (struct held){header, capacity};
    batch->bytes += capacity;
    thread_count(&thread->quarantined_bytes, capacity);
    if (UNLIKELY(batch->count == BATCH_BLOCKS || batch->bytes >= quarantine_limits.batch))
        quarantine_swap_batch(thread);
}

/* Reports the thread's damaged blocks, which are never used again. Call it outside the gate. */
void quarantine_report_damage(struct track_thread *thread, struct notice notice);

/* Keeps the header of a large block that goes straight back to the heap, whose memory may then be
 * purged or unmapped. Recalling gives the home and a copy of the header, or NULL; no gate needed.
 */
void quarantine_remember(const struct header *header);
const struct header *quarantine_recall(const void *pointer, struct header *copy);

/* While a visit is under way nothing leaves the queue, and blocks numbered up to this join it as
 * they are, unfilled. It is 0 otherwise, and changes only while the gates are closed. */
extern HIDDEN uint64_t quarantine_pinned_up_to;

/* Pinning needs the gates closed, and unpinning needs them open. */
void quarantine_pin(void);
void quarantine_unpin(void);

void quarantine_before_fork(void);
void quarantine_after_fork(bool in_child);
