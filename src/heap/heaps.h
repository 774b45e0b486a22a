/* The heaps that a game creates: which one a block is in, and destroying one. heap_table.h has how
 * they are made and found. */
#pragma once

#include "heap/backend/address_map.h"
#include "heap/local/heap_table.h"

/* For any address in a slab, or in the first granule of a live large block. Otherwise it is the
 * default heap, or whichever has the address now. heap_locate knows about the rest. */
static inline struct heap *heap_at(const void *address) {
    const struct span *span = (uint64_t)(uintptr_t)address >> 48 ? NULL : address_map_span(address);
    bool is_in_use = span && (span_use(span) == SPAN_SLAB || span_use(span) == SPAN_LARGE);
    return heap_table_get(is_in_use ? span_heap(span) : 0);
}

/* Notes that the tracker is holding back a freed block, or with a negative change that it stops. */
static inline void heap_note_held_back(const void *block, size_t change) {
    struct heap *heap = heap_at(block);
    if (heap->number) ADD_RELAXED(heap->held_back, change);
}

/* Records which heap the calling thread has set, for heap_is_set. That ends with the thread. */
void heap_note_set(struct heap *heap);
bool heap_is_set(struct heap *heap);

/* The rest is for a heap that no other thread is using. Like a trim, it waits a little for a pass
 * that is visiting the heap. */

/* It is also true if that cannot be found out now. */
bool heap_has_spans(struct heap *heap, unsigned partitions);

/* Moves the heap's spans in these partitions to the default heap. The heap is paused, and every
 * other thread is kept out of those partitions. */
void heap_hand_over(struct heap *heap, unsigned partitions);

/* Frees every span of the heap without looking at its blocks, and then its number. If a thread has
 * been stopped inside the heap, that is left to the next call of either function. */
void heap_destroy(struct heap *heap);
void heap_finish_destroying(void);
