/* Where a thread heap gets memory. In order: its span cache, dirty memory in any arena, what can be
 * reclaimed from threads, and new memory. These are for the owner, with no lock held. */
#pragma once

#include "heap/local/thread_heap.h"

/* Refills an empty bin and takes a block from it; NULL if there is no memory. */
void *supply_refill(struct thread_heap *heap, unsigned size_class);

/* How a large block is wanted. A growing one gets headroom. */
enum block_form { BLOCK_PLAIN, BLOCK_ZEROED, BLOCK_GROWING };

/* NULL if there is no memory. */
struct span *supply_block(struct thread_heap *heap, size_t size, size_t alignment,
                          enum block_form form);

/* Resizes a large block without copying it. */
bool supply_resize(struct thread_heap *heap, struct span *span, size_t size, bool may_move);
