/* Freeing blocks of a slab that another thread owns, without a lock. */
#pragma once

#include "heap/local/thread_heap.h"

/* Sends blocks to the owners of their slabs. Any thread may call this, with or without a heap. */
void remote_send(void *const *blocks, size_t count);

void remote_flush_outbox(struct thread_heap *heap, unsigned size_class);
void remote_flush_outboxes(struct thread_heap *heap);

/* Collects the remote frees of at most this many slabs; true if more wait. Under the heap's
 * lock. */
bool remote_collect(struct thread_heap *heap, size_t most_slabs);

/* Under the heap's lock. */
static inline bool remote_frees_pending(struct thread_heap *heap) {
    return heap->pending || atomic_load_explicit(&heap->inbox, memory_order_relaxed);
}
