/* The fast paths: a pop from, or a push to, one of the thread's bins. No lock, no atomic
 * read-modify-write, and no access to the block itself. `heap` may be no_heap; then they fail. */
#pragma once

#include "heap/backend/address_map.h"
#include "heap/heap.h"
#include "heap/housekeeping.h"
#include "heap/local/bins.h"
#include "heap/local/slab_table.h"

ALWAYS_INLINE void *heap_try_alloc(struct thread_heap *heap, size_t size) {
    if (UNLIKELY(size > SMALL_MAX)) return NULL;
    return bin_pop(bin_at(heap->bins, doubled_class_of(size)));
}

ALWAYS_INLINE void *heap_try_alloc_aligned(struct thread_heap *heap, size_t size,
                                           size_t alignment) {
    if (UNLIKELY(size - 1 >= SMALL_MAX || alignment > GRANULE)) return NULL;
    return heap_try_alloc(heap, align_up(size, alignment));
}

ALWAYS_INLINE bool push_and_count(struct thread_heap *heap, struct bin *bin, void *block) {
    if (UNLIKELY(!bin_push(bin, block))) return false;
    /* Without this, a game whose every call hits the bins would never purge. */
    if (UNLIKELY(--heap->countdown < 0)) housekeeping_tick_for(__builtin_return_address(0));
    return true;
}

ALWAYS_INLINE bool heap_try_free(struct thread_heap *heap, void *block) {
    uintptr_t found = slab_table_own(heap, block);
    if (LIKELY(found < 2 * CLASS_COUNT))
        return push_and_count(heap, bin_at(heap->bins, found), block);
    found = slab_table_any(block, found);
    if (found < 2 * OUTBOX_CLASSES)
        return push_and_count(heap, bin_at(heap->outboxes, found), block);
    return found < 2 * CLASS_COUNT && push_and_count(heap, bin_at(heap->bins, found), block);
}

/* The capacity of a small block, or 0 for any other pointer. */
ALWAYS_INLINE size_t heap_small_size(const void *block) {
    const struct thread_heap *heap = heap_thread.own;
    uintptr_t found = slab_table_any(block, slab_table_own(heap, block));
    if (LIKELY(found < 2 * CLASS_COUNT)) return size_classes[found / 2].size;
    const struct span *span = address_map_span(block);
    return span && span_use(span) == SPAN_SLAB ? span->block_size : 0;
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
