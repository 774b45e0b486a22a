/* Bins and outboxes: the stacks of free small blocks that a thread uses without a lock. Blocks move
 * between a bin and the slabs in batches, under the thread heap's lock. */
#pragma once

#include "heap/local/thread_heap.h"

ALWAYS_INLINE void *bin_pop(struct bin *bin) {
    void **top = bin->top;
    void *block = top[-1];
    if (LIKELY(block)) bin->top = top - 1;
    return block;
}

/* Fails if the bin is full, or if its top block is this one, which means a double free. */
ALWAYS_INLINE bool bin_push(struct bin *bin, void *block) {
    void **top = bin->top;
    if (UNLIKELY(top == bin->limit) || UNLIKELY(top[-1] == block)) return false;
    *top = block;
    /* A fork may stop this thread anywhere, and the child then empties its bins. */
    atomic_signal_fence(memory_order_release);
    bin->top = top + 1;
    return true;
}

/* Given a block's bin in the address map: whether this heap owns the block's slab, and the outbox
 * in which the block waits if it does not. */
ALWAYS_INLINE bool heap_has_bin(const struct thread_heap *heap, const struct bin *owner_bin) {
    return (uintptr_t)owner_bin - (uintptr_t)heap < sizeof heap->bins;
}

ALWAYS_INLINE struct bin *outbox_for(struct thread_heap *heap, const struct bin *owner_bin) {
    return &heap->outboxes[class_of_bin(owner_bin)];
}

static inline size_t bin_count(const struct thread_heap *heap, const struct bin *bin) {
    return (size_t)(bin->top - bin_bottom(heap, bin));
}

/* Gives a bin or an outbox its slots; false if there is no memory. Under the heap's lock. */
bool bin_add_slots(struct thread_heap *heap, struct bin *bin);

/* How many blocks to move into or out of a bin now. It may resize the bin. Under the heap's lock.
 */
enum batch_kind { BATCH_NONE, BATCH_FILL, BATCH_FLUSH };
size_t bin_next_batch(struct thread_heap *heap, unsigned size_class, enum batch_kind batch);

/* Frees a block, making room in its bin or outbox first. `owner_bin` is from the address map. */
void bins_free(struct thread_heap *heap, struct bin *owner_bin, void *block);

/* Empties every bin and outbox, and shrinks the bins that grew. Under the heap's lock, by its owner
 * or while the owner cannot run. */
void bins_flush_all(struct thread_heap *heap);
