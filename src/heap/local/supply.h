/* Where a thread heap gets memory. In order: its span cache, resident memory in the tree, what can
 * be reclaimed from other threads, and the kernel. */
#pragma once

#include "heap/backend/spans.h"
#include "heap/local/thread_heap.h"

/* Refills an empty bin and takes a block from it; NULL if there is no memory. It takes the lock. */
void *supply_refill(struct thread_heap *heap, unsigned size_class);

/* NULL if there is no memory. Under the heap's lock. */
struct span *supply_span(struct thread_heap *heap, struct span_request request);

/* Collects a locked heap's remote frees and empties its span cache. If the heap is abandoned, also
 * empties its bins and gives its slabs to the abandoned pool. */
void supply_reclaim(struct thread_heap *heap);
