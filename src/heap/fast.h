/* The fast paths: a pop from, or a push to, one of the thread's bins. They take no lock, do no
 * atomic read-modify-write, and never touch the block itself. Until a thread has a heap, `heap` is
 * no_heap and they fail, so they need not ask whether Sumac has started. */
#pragma once

#include "heap/backend/address_map.h"
#include "heap/heap.h"
#include "heap/housekeeping.h"
#include "heap/local/bins.h"
#include "heap/local/lodger.h"
#include "heap/local/slab_table.h"

ALWAYS_INLINE void *pop_for_size(struct thread_heap *heap, size_t size) {
    return bin_pop(bin_at(heap->bins, doubled_class_of(size)));
}

ALWAYS_INLINE void *heap_try_alloc(struct thread_heap *heap, size_t size) {
    return LIKELY(size < heap->small_below) ? pop_for_size(heap, size) : NULL;
}

/* Pops a block and counts it towards the next sample. `size` must be below sample_countdown. */
ALWAYS_INLINE void *pop_counted(struct thread_heap *heap, size_t rounded, size_t size) {
    void *block = bin_pop(bin_at(heap->empty_and_bins, counted_bin_of(rounded)));
    if (LIKELY(block)) heap->sample_countdown -= size;
    return block;
}

/* The shortcut (see heap_set_shortcut), for a block of `size` bytes that needs `rounded`.
 * `free_below` is 0 unless the shortcut is free, so one comparison checks both the size and the
 * level. When the shortcut is counted, sample_countdown bounds the size, and counted_bin_of gives
 * the bin. */
ALWAYS_INLINE void *take_shortcut(struct thread_heap *heap, size_t rounded, size_t size) {
    if (LIKELY(rounded < LOAD_FOLDED(heap->free_below))) return pop_for_size(heap, rounded);
    return LIKELY(size < heap->sample_countdown) ? pop_counted(heap, rounded, size) : NULL;
}

ALWAYS_INLINE void *heap_try_shortcut(struct thread_heap *heap, size_t size) {
    return take_shortcut(heap, size, size);
}

ALWAYS_INLINE void *heap_try_shortcut_aligned(struct thread_heap *heap, size_t size,
                                              size_t alignment) {
    if (UNLIKELY(size - 1 >= SMALL_MAX || alignment > GRANULE)) return NULL;
    size_t rounded = align_up(size, alignment);
    size_t twin = round_twin_offset(rounded, alignment);
    if (LIKELY(rounded < LOAD_FOLDED(heap->free_below)))
        return bin_pop(bin_at(heap->bins, doubled_class_of(rounded) + 2 * twin));
    return twin ? NULL : take_shortcut(heap, rounded, size);
}

/* Whether the shortcut is open, and counts nothing. */
ALWAYS_INLINE bool heap_shortcut_is_free(const struct thread_heap *heap) {
    return LOAD_FOLDED(heap->free_below);
}

ALWAYS_INLINE bool heap_push(struct thread_heap *heap, struct bin *bin, void *block) {
    if (UNLIKELY(!bin_push(bin, block))) return false;
    /* Without this, a game whose every call hits the bins would never purge. */
    if (UNLIKELY(--heap->countdown < 0)) housekeeping_tick_for(__builtin_return_address(0), heap);
    return true;
}

/* heap_push for callers other than free's own frame. It fails rather than do any housekeeping. */
ALWAYS_INLINE bool heap_push_quietly(struct thread_heap *heap, struct bin *bin, void *block) {
    if (UNLIKELY(heap->countdown <= 0 || !bin_push(bin, block))) return false;
    heap->countdown--;
    return true;
}

/* The bin or outbox that a freed block goes to. Returns NULL unless the slab table shows the block
 * in the same partition of the same heap as `heap`. */
ALWAYS_INLINE struct bin *heap_bin_for(struct thread_heap *heap, const void *block,
                                       uintptr_t *doubled_class) {
    uintptr_t found = *doubled_class = slab_table_own(heap, block);
    if (LIKELY(found < 2 * CLASS_COUNT)) return bin_at(heap->bins, found);
    found = *doubled_class = slab_table_any(block, found);
    if (found >= 2 * CLASS_COUNT) return NULL;
    return bin_at(found < 2 * OUTBOX_CLASSES ? heap->outboxes : heap->bins, found);
}

ALWAYS_INLINE bool heap_try_free(struct thread_heap *heap, void *block) {
    struct bin *bin = heap_bin_for(heap, block, &(uintptr_t){0});
    return LIKELY(bin) && heap_push(heap, bin, block);
}

/* The slab that an address is in, if that is of this partition. */
ALWAYS_INLINE const struct span *heap_slab_at(enum partition partition, const void *address) {
    const struct span *span = address_map_span(address);
    return span && span_use(span) == SPAN_SLAB && span_partition(span) == partition ? span : NULL;
}

/* The capacity of a small block of this partition of the default heap, or else 0. */
ALWAYS_INLINE size_t heap_small_size(enum partition partition, const void *block) {
    const struct thread_heap *heap = heap_thread.own[partition];
    uintptr_t found = slab_table_any(block, slab_table_own(heap, block));
    if (LIKELY(found < 2 * CLASS_COUNT)) return size_classes[partition][found / 2].size;
    const struct span *slab = heap_slab_at(partition, block);
    return slab && !span_heap(slab) ? slab->block_size : 0;
}

/* The partition of any address in a slab, or in the first granule of a large block. Returns
 * PARTITION_COUNT for any other address; heap_locate can say more about those. */
ALWAYS_INLINE enum partition heap_partition_at(const void *address) {
    const struct span *span = (uint64_t)(uintptr_t)address >> 48 ? NULL : address_map_span(address);
    if (!span) return PARTITION_COUNT;
    enum span_use use = span_use(span);
    bool in_block = use == SPAN_SLAB ||
                    (use == SPAN_LARGE && (uintptr_t)address - (uintptr_t)span->start < GRANULE);
    return in_block ? span_partition(span) : PARTITION_COUNT;
}

/* Whether a small block should stay where it is when resized. */
ALWAYS_INLINE bool heap_small_block_fits(size_t capacity, size_t size) {
    return size <= capacity && size + CLASS_STEP > capacity / 2;
}

/* heap_alloc_from and heap_free, with their fast paths inline. heap_alloc_fast_from takes a heap's
 * number, and heap_free_fast is fast only for the default heap. */
ALWAYS_INLINE void *heap_alloc_fast_from(unsigned heap, enum partition partition, size_t size) {
    void *block = heap_try_alloc(thread_heap_at_hand(heap, partition), size);
    return LIKELY(block) ? block
                         : heap_alloc_from(heap_table_get(heap), partition, size, HEAP_ALIGNMENT,
                                           BLOCK_PLAIN);
}

ALWAYS_INLINE bool heap_free_fast(enum partition partition, void *block) {
    return LIKELY(heap_try_free(heap_thread.own[partition], block)) || heap_free(block);
}
