/* Freeing blocks of a slab that another thread owns, without a lock. */
#pragma once

#include "heap/local/thread_heap.h"

/* Sends blocks to the owners of their slabs. Any thread may call this, with or without a heap. */
void remote_send(void *const *blocks, size_t count);

/* Takes blocks from a bin of a locked heap back to their slabs, whoever owns those. */
void remote_send_or_release(struct thread_heap *heap, void *const *blocks, size_t count);

/* Leaves a span for its owner: a slab with remote frees, or a lodger's large block that is free. */
void remote_push_to_inbox(struct span *slab);

/* The rest is under the heap's lock. */

/* The blocks in an outbox lie below `top`, down to the first NULL. */
static inline size_t outbox_count(void *const *top) {
    void *const *bottom = top;
    while (bottom[-1]) bottom--;
    return top - bottom;
}

/* Sends what an outbox holds, and makes all of its room free. The owner must be the caller, or
 * gone.
 */
void remote_flush_outbox(struct thread_heap *heap, unsigned size_class);

/* Sends what every outbox holds, while the owner may be pushing more. */
void remote_steal_outboxes(struct thread_heap *heap);

/* Slabs move from the inbox to `pending`, once that is empty, and their remote frees are collected
 * from there. */
void remote_take_inbox(struct thread_heap *heap);
void remote_collect_pending(struct thread_heap *heap, size_t most_slabs);

/* Collects what is pending, and then the inbox, up to this many slabs of each. True if more wait.
 */
bool remote_collect(struct thread_heap *heap, size_t most_slabs);

static inline bool remote_frees_pending(struct thread_heap *heap) {
    return heap->pending || atomic_load_explicit(&heap->inbox, memory_order_relaxed);
}
