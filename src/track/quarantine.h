/* Freed blocks that are held back from the heap, so that a write to one is seen when it leaves.
 *
 * A thread fills a batch of its own, and then swaps it, under the quarantine's lock, for the oldest
 * batch in the queue. Each later free puts its block in the place of one of that batch's, which
 * goes back to the heap. So the cost is even, and a block can be fetched into the cache a few frees
 * before it is verified. Everything here is called inside a gate unless it says otherwise. */
#pragma once

#include "heap/fast.h"
#include "track/fault.h"
#include "track/fill.h"
#include "track/thread.h"

enum { BATCH_BLOCKS = 126, FETCH_AHEAD = 8, FETCHED_BYTES_MAX = 1024 };

struct held {
    struct header *header;
    size_t capacity;
};

struct batch {
    uint32_t filled;  /* places below this hold the blocks that came last */
    uint32_t leaving; /* places from `filled` up to this hold older ones, on their way out */
    size_t bytes;     /* of those below `filled` */
    struct held places[BATCH_BLOCKS];
    const struct track_thread *filler;
    struct batch *next;
};

extern HIDDEN struct quarantine_limits {
    size_t block; /* a larger one would push out too much else, and is not held */
    size_t batch; /* bytes at which a batch joins the queue */
} quarantine_limits;

void quarantine_start(void);

/* Queues the thread's batch, if it has one, and gives it another if there is memory. */
void quarantine_swap_batch(struct track_thread *thread);

/* Gives a block back to the heap, or, if it was changed, adds it to the thread's damaged ones. */
void quarantine_release_unusual(struct track_thread *thread, struct header *header);

ALWAYS_INLINE void quarantine_release(struct track_thread *thread, struct header *header) {
    if (LIKELY(header_is_freed(header) && header_is_ordinary(header) && header->filled &&
               fill_units_are_intact(header + 1, header->size, SUMAC_FILL_FREED)))
        heap_free_fast(header);
    else
        quarantine_release_unusual(thread, header);
}

ALWAYS_INLINE void quarantine_fetch(const struct held *held) {
    const char *start = (const char *)held->header;
    const char *last = start + min_size(held->capacity, FETCHED_BYTES_MAX) - 1;
    __builtin_prefetch(start, 1);
    __builtin_prefetch(start + (last - start) / 2, 1);
    __builtin_prefetch(last, 1);
    if (LIKELY(held->capacity <= 2 * CACHE_LINE)) return;
    for (start += CACHE_LINE; start < last; start += CACHE_LINE) __builtin_prefetch(start, 1);
}

/* Takes a block whose header is sealed as freed. The thread must have a batch. */
ALWAYS_INLINE void quarantine_hold(struct track_thread *thread, struct header *header,
                                   size_t capacity) {
    struct batch *batch = thread->batch;
    uint32_t place = batch->filled++;
    size_t growth = capacity;
    if (LIKELY(place < batch->leaving)) {
        if (LIKELY(place + FETCH_AHEAD < batch->leaving))
            quarantine_fetch(&batch->places[place + FETCH_AHEAD]);
        growth -= batch->places[place].capacity;
        quarantine_release(thread, batch->places[place].header);
    }
    batch->places[place].header = header;
    batch->places[place].capacity = capacity;
    batch->bytes += capacity;
    thread_count(&thread->quarantined_bytes, growth);
    if (UNLIKELY(batch->filled == BATCH_BLOCKS || batch->bytes >= quarantine_limits.batch))
        quarantine_swap_batch(thread);
}

/* Reports the thread's damaged blocks, which are never used again. Call it outside the gate. */
void quarantine_report_damage(struct track_thread *thread, struct notice notice);

/* Keeps the header of a large block that goes straight back to the heap, whose memory may then be
 * purged or unmapped. Recalling gives the home and a copy of the header, or NULL; no gate needed. */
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
