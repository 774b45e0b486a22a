/* Getting back the memory that thread heaps hold and do not use. */
#pragma once

#include "heap/local/thread_heap.h"

/* Collects a locked heap's remote frees and empties its span cache. If the heap is abandoned, also
 * empties its bins and gives its slabs to the abandoned pool. */
void reclaim_from(struct thread_heap *heap);

/* For a thread that is about to take new memory: reclaims from itself, and from each listed heap
 * that it can lock at once. Call it with no lock held. */
void reclaim_for(struct thread_heap *heap);

/* Moves a slab from the abandoned pool to a locked heap, if there is one. */
bool reclaim_abandoned_slab(struct thread_heap *heap, unsigned size_class);

/* Purges the OS pages of a slab that hold only free blocks, and returns whether there were any. It
 * drops the heap's lock meanwhile, and the slab may be gone afterwards. */
bool reclaim_slab_pages(struct thread_heap *heap, struct span *slab);
