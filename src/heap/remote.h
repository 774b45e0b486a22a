/* Freeing blocks of a slab that another thread owns, without a lock. */
#pragma once

#include "heap/thread_heap.h"

/* Sends blocks home. Any thread may call this, with or without a heap. */
void remote_send(void *const *blocks, size_t count);

void remote_flush_outbox(struct thread_heap *heap, unsigned size_class);
void remote_flush_outboxes(struct thread_heap *heap);

/* Takes in what was sent to at most this many slabs; true if more wait. Under the heap's lock. */
bool remote_collect(struct thread_heap *heap, size_t most_slabs);

/* Under the heap's lock. */
static inline bool remote_has_mail(struct thread_heap *heap) {
    return heap->arrived || atomic_load_explicit(&heap->inbox, memory_order_relaxed);
}
