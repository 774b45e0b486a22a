/* Where a thread heap gets memory. For a small block it tries its own open slabs, then its remote
 * frees, then the abandoned pool, and only then makes a slab. For a large block it tries its span
 * cache first. A new span comes from dirty memory in the arenas if possible, and otherwise from new
 * memory. None of these steps visits another thread. Only the owner calls these functions, with no
 * lock held. */
#pragma once

#include "heap/local/thread_heap.h"

/* Refills an empty bin and takes a block from it; NULL if there is no memory. */
void *supply_refill(struct thread_heap *heap, unsigned size_class);

/* A large block, or NULL if there is no memory. */
void *supply_block(struct thread_heap *heap, size_t size, size_t alignment, unsigned form);

/* Resizes a large block without copying it. With `may_move`, it also fails when a copy would be
 * better. */
bool supply_resize(struct thread_heap *heap, struct span *span, size_t size, bool may_move);
