/* Freeing blocks of a slab that another thread owns, without a lock. */
#pragma once

#include "heap/local/thread_heap.h"

/* Sends blocks to the owners of their slabs. Any thread may call this, with or without a heap. */
void remote_send(void *const *blocks, size_t count);

/* Takes blocks from a bin of a locked heap back to their slabs, whoever owns those. */
void remote_send_or_release(struct thread_heap *heap, unsigned size_class, void *const *blocks,
                            size_t count);

/* An outbox has no slots until it is first used. */
static inline size_t outbox_count(const struct thread_heap *heap, unsigned size_class) {
    const struct bin *outbox = &heap->outboxes[size_class];
    return outbox->top[-1] ? heap->sizes[size_class].outbox - (outbox->limit - outbox->top) : 0;
}

void remote_flush_outbox(struct thread_heap *heap, unsigned size_class);
void remote_flush_outboxes(struct thread_heap *heap);

/* Collects the remote frees of at most this many slabs; true if more wait. Under the heap's
 * lock. */
bool remote_collect(struct thread_heap *heap, size_t most_slabs);

/* Under the heap's lock. */
static inline bool remote_frees_pending(struct thread_heap *heap) {
    return heap->pending || atomic_load_explicit(&heap->inbox, memory_order_relaxed);
}
