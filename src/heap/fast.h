/* The fast paths: a pop from, or a push to, one of the thread's bins. No lock, no atomic
 * read-modify-write, and no access to the block itself. `heap` may be no_heap; then they fail. */
#pragma once

#include "heap/backend/address_map.h"
#include "heap/heap.h"
#include "heap/local/bins.h"

ALWAYS_INLINE void *heap_try_alloc(struct thread_heap *heap, size_t size) {
    if (UNLIKELY(size > SMALL_MAX)) return NULL;
    return bin_pop((struct bin *)((void **)heap->bins + doubled_class_of(size)));
}

ALWAYS_INLINE void *heap_try_alloc_aligned(struct thread_heap *heap, size_t size,
                                           size_t alignment) {
    if (UNLIKELY(size - 1 >= SMALL_MAX || alignment > GRANULE)) return NULL;
    return heap_try_alloc(heap, align_up(size, alignment));
}

ALWAYS_INLINE bool heap_try_free(struct thread_heap *heap, void *block) {
    struct bin *bin = address_map_bin(block);
    if (UNLIKELY(!heap_has_bin(heap, bin))) {
        if (UNLIKELY(!bin)) return false;
        bin = outbox_for(heap, bin);
        if (UNLIKELY(bin->top == bin->limit))
            return false; /* always so for no_heap, which is shared */
    }
    /* Without this, a game whose every call hits the bins would never purge. */
    if (UNLIKELY(--heap->countdown < 0)) return false;
    return bin_push(bin, block);
}

/* The capacity of a small block, or 0 for any other pointer. */
ALWAYS_INLINE size_t heap_small_size(const void *block) {
    struct bin *owner_bin = address_map_bin(block);
    return owner_bin ? size_classes[class_of_bin(owner_bin)].size : 0;
}

/* The capacity of the block at any address in a slab, or in the first granule of a large block.
 * 0 for a foreign address or a free span; heap_locate knows about the rest. */
ALWAYS_INLINE size_t heap_capacity_at(const void *address) {
    if ((uint64_t)(uintptr_t)address >> 48) return 0;
    size_t capacity = heap_small_size(address);
    if (LIKELY(capacity)) return capacity;
    struct span *span = address_map_span(address);
    bool at_start = span && (uintptr_t)address - (uintptr_t)span->start < GRANULE;
    return at_start && span_use(span) == SPAN_LARGE ? span_size(span) : 0;
}

/* Whether a small block should stay where it is when resized. */
ALWAYS_INLINE bool heap_small_block_fits(size_t capacity, size_t size) {
    return size <= capacity && size + CLASS_STEP > capacity / 2;
}

/* heap_alloc and heap_free, with their fast paths inline. */
ALWAYS_INLINE void *heap_alloc_fast(size_t size) {
    void *block = heap_try_alloc(heap_thread.own, size);
    return LIKELY(block) ? block : heap_alloc(size);
}

ALWAYS_INLINE bool heap_free_fast(void *block) {
    return LIKELY(heap_try_free(heap_thread.own, block)) || heap_free(block);
}
