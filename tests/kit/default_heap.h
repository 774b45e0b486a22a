/* Short ways to allocate from the default heap. */
#pragma once

#include "heap/fast.h"

static inline void *heap_alloc_in(enum partition partition, size_t size, size_t alignment) {
    return heap_alloc_from(&default_heap, partition, size, alignment, BLOCK_PLAIN);
}

static inline void *heap_alloc_fast(enum partition partition, size_t size) {
    return heap_alloc_fast_from(0, partition, size);
}
