/* The two allocators that are Sumac's heap, and the engine's own memory. Thread-safe. */
#pragma once

#include <sumac/allocator.h>

extern __attribute__((visibility("hidden"))) sumac_allocator heap_allocator, debug_allocator;

/* Memory that is in no dump, and not in the heap slot's statistics. Allocating can run the game's
 * low-memory callback, which can call the engine: hold no lock, and no stale state. */
void *internal_alloc(size_t size);
void internal_free(void *block);
