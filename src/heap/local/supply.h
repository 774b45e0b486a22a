/* Where a thread heap gets memory. In order: its own slabs or span cache, dirty memory in the
 * arenas, and new memory. It never visits another thread. These are for the owner, with no lock
 * held. */
#pragma once

#include "heap/local/thread_heap.h"

/* Refills an empty bin and takes a block from it; NULL if there is no memory. */
void *supply_refill(struct thread_heap *heap, unsigned size_class);

/* A large block, or NULL if there is no memory. */
void *supply_block(struct thread_heap *heap, size_t size, size_t alignment, unsigned form);

/* Resizes a large block without copying it. If it may move, this also fails when it should. */
bool supply_resize(struct thread_heap *heap, struct span *span, size_t size, bool may_move);
