/* The slow paths of small blocks: moving them, in batches, between bins and slabs. */
#pragma once

#include "heap/thread_heap.h"

/* Refills an empty bin and takes a block from it; NULL if there is no memory. */
void *small_refill(struct thread_heap *heap, unsigned size_class);

/* Frees a block, making room in its bin or outbox first. `home` is its bin in the address map. */
void small_free(struct thread_heap *heap, struct bin *home, void *block);

/* Empties every bin and outbox, and shrinks the bins that grew. Under the heap's lock, by its
 * thread or while that cannot run. */
void small_flush_all(struct thread_heap *heap);
