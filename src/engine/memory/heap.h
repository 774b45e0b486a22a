/* The heap slot, the debug slot, allocators over one heap, and the internal memory that scratch is
 * made of. All of them allocate from Sumac's heap, and this module keeps their statistics apart. It
 * is thread-safe and has no lock. */
#pragma once

#include "checks.h"

extern INTERNAL sumac_allocator heap_allocator, debug_allocator;

/* Memory that is in no dump, and not in the heap slot's statistics. Allocating can run the game's
 * low-memory callback, so it needs the same care as chunk_create. */
void *internal_alloc(size_t size);
void internal_free(void *block);
