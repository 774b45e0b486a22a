/* Remote frees: freeing blocks of a slab that another thread owns. Sending takes no lock and never
 * waits for the owner. The owner, or a pass, later collects the blocks under the owner's lock. */
#pragma once

#include "heap/local/thread_heap.h"

/* Sends blocks to the owners of their slabs. Any thread may call this, with or without a heap. */
void remote_send(void *const *blocks, size_t count);

/* Returns blocks from a bin of a locked heap to their slabs. Blocks of the heap's own slabs go back
 * at once, and the others are sent to their owners. */
void remote_send_or_release(struct thread_heap *heap, void *const *blocks, size_t count);

/* Leaves a span for its owner: a slab with remote frees, or a lodger's large block that is free. */
void remote_push_to_inbox(struct span *slab);

/* Call the remaining functions under the thread heap's lock. */

/* The blocks in an outbox lie below `top`, down to the first NULL. */
static inline size_t outbox_count(void *const *top) {
    void *const *bottom = top;
    while (bottom[-1]) bottom--;
    return top - bottom;
}

/* Sends the blocks in an outbox, and leaves it empty. The caller must be the owner, or the owner
 * must be gone. */
void remote_flush_outbox(struct thread_heap *heap, unsigned size_class);

/* Sends the blocks in every outbox of another thread, which may be pushing more meanwhile. */
void remote_steal_outboxes(struct thread_heap *heap);

/* remote_take_inbox moves the inbox's slabs to `pending`, if `pending` is empty.
 * remote_collect_pending collects the remote frees of up to `most_slabs` of them. */
void remote_take_inbox(struct thread_heap *heap);
void remote_collect_pending(struct thread_heap *heap, size_t most_slabs);

/* Collects up to `most_slabs` pending slabs, and then as many from the inbox. Returns true if more
 * are pending. */
bool remote_collect(struct thread_heap *heap, size_t most_slabs);

static inline bool remote_frees_pending(struct thread_heap *heap) {
    return heap->pending || atomic_load_explicit(&heap->inbox, memory_order_relaxed);
}
