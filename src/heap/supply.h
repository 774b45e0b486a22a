/* Where a thread heap gets a span: its cache, resident memory in the tree, what other threads have
 * left lying, and only then the kernel. */
#pragma once

#include "heap/spans.h"
#include "heap/thread_heap.h"

/* NULL if there is no memory. Under the heap's lock. */
struct span *supply_span(struct thread_heap *heap, struct span_request request);

/* Moves a slab of the class from the orphanage to the heap, if there is one. Under its lock. */
bool supply_orphan(struct thread_heap *heap, unsigned size_class);

/* Collects a locked heap's remote frees and empties its span cache. If it is vacant, also empties
 * its bins and gives its slabs to the orphanage. */
void supply_reclaim(struct thread_heap *heap);
