/* The heaps that a game creates: finding which one a block is in, and destroying one.
 * local/heap_table.h makes and looks up heaps. Each lodger's lock guards its spans. */
#pragma once

#include "heap/backend/address_map.h"
#include "heap/local/heap_table.h"

/* The heap of any address in a slab, or in the first granule of a live large block. For any other
 * address the result is the default heap, or whichever heap has that address now; heap_locate can
 * say more. */
static inline struct heap *heap_at(const void *address) {
    const struct span *span = (uint64_t)(uintptr_t)address >> 48 ? NULL : address_map_span(address);
    bool is_in_use = span && (span_use(span) == SPAN_SLAB || span_use(span) == SPAN_LARGE);
    return heap_table_get(is_in_use ? span_heap(span) : 0);
}

/* Adds `change` to the bytes of freed blocks that the tracker is holding back in the block's heap.
 * `change` is negated when the tracker lets a block go. */
static inline void heap_note_held_back(const void *block, size_t change) {
    struct heap *heap = heap_at(block);
    if (heap->number) ADD_RELAXED(heap->held_back, change);
}

/* heap_note_set records which heap the calling thread has set, until the thread sets another or
 * ends. heap_is_set says whether any thread has this heap set. */
void heap_note_set(struct heap *heap);
bool heap_is_set(struct heap *heap);

/* The remaining functions are for a heap that no other thread is using. Like a trim, they wait
 * briefly for a pass that is visiting the heap. */

/* Whether the heap has spans in these partitions. Also true if a lodger cannot be locked to find
 * out. */
bool heap_has_spans(struct heap *heap, unsigned partitions);

/* Moves the heap's spans in these partitions to the default heap. Tracked blocks need this, since
 * the quarantine may still hold them. The caller has paused the heap, and keeps every other thread
 * out of those partitions. */
void heap_hand_over(struct heap *heap, unsigned partitions);

/* heap_destroy frees every span of the heap without looking at its blocks, and then frees its
 * number. If a stopped thread holds one of the heap's locks, the rest of the work is left to the
 * next call of either function. */
void heap_destroy(struct heap *heap);
void heap_finish_destroying(void);
