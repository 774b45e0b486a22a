/* Bins and outboxes: the stacks of free small blocks that a thread uses without a lock. Blocks move
 * between a bin and the slabs in batches, under the thread heap's lock.
 *
 * The atomics here cost no more than plain accesses on x86. They are there because another thread
 * may be stealing from the bin: each release of `top` pairs with an acquire in steal.c. */
#pragma once

#include "heap/local/thread_heap.h"

/* Lowering `top` before reading the slot is what lets a thief take even the top block. */
ALWAYS_INLINE void *bin_pop(struct bin *bin) {
    void **slot = bin->top - 1;
    __atomic_store_n(&bin->top, slot, __ATOMIC_RELEASE);
    atomic_signal_fence(memory_order_seq_cst);
    void *block = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (UNLIKELY(!block)) __atomic_store_n(&bin->top, slot + 1, __ATOMIC_RELEASE);
    return block;
}

/* Fails if the bin is full, or if its top block is this one, which means a double free. */
ALWAYS_INLINE bool bin_push(struct bin *bin, void *block) {
    void **top = bin->top;
    if (UNLIKELY(top >= LOAD_FOLDED(bin->limit)) || UNLIKELY(LOAD_FOLDED(top[-1]) == block))
        return false;
    __atomic_store_n(top, block, __ATOMIC_RELAXED);
    __atomic_store_n(&bin->top, top + 1, __ATOMIC_RELEASE);
    return true;
}

/* A bin is two words, so twice its class finds it by one addressing mode. */
ALWAYS_INLINE struct bin *bin_at(struct bin *bins, size_t doubled_class) {
    return (struct bin *)((void **)bins + doubled_class);
}

/* The slot of a bin's lowest block. The thread heap's lock must be held. */
static inline void **bin_bottom(const struct thread_heap *heap, unsigned size_class) {
    const struct class_state *state = &heap->classes[size_class];
    return state->slots ? state->slots + state->stolen
                        : __atomic_load_n(&heap->bins[size_class].top, __ATOMIC_RELAXED);
}

/* The remaining functions are for the owner, or for a thread that holds the lock while the owner
 * cannot run. */

/* Returns how many blocks to move into a bin now, and may enlarge the bin. Returns 0 if the bin
 * turns out not to be empty, or has no slots for lack of memory. Call it under the lock. */
size_t bin_plan_fill(struct thread_heap *heap, unsigned size_class);

/* Puts a bin back in order after another thread has marked it or stolen from it. Under the lock. */
void bin_restore(struct thread_heap *heap, unsigned size_class);

/* Frees a block of a slab, making room in its bin or outbox first. */
void bins_free(struct thread_heap *heap, const struct span *slab, void *block);

/* Empties every bin and outbox, and shrinks the bins that grew. Under the heap's lock. */
void bins_flush_all(struct thread_heap *heap);

/* Like bins_flush_all, but the blocks do not go back to their slabs, which are about to be
 * freed. */
void bins_forget_all(struct thread_heap *heap);
