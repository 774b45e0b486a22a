/* The large blocks of up to 512 KB that a thread has just freed. Reusing one takes no lock, and its
 * memory is likely to be in the processor's cache. Such blocks are rounded up to one of four
 * lengths in each doubling, and each length has a short stack. */
#pragma once

#include "heap/local/thread_heap.h"

enum { SPAN_CACHE_LONGEST = 512 * KB / GRANULE };

/* The length that a block of these granules is given. */
static inline size_t span_cache_round(size_t granules) {
    if (granules <= 8 || granules > SPAN_CACHE_LONGEST) return granules;
    return align_up(granules, granules <= 16 ? 2 : 4);
}

/* These two are for the owner, with no lock held. Taking needs a rounded length. */
struct span *span_cache_take(struct thread_heap *heap, size_t granules, size_t alignment);
bool span_cache_put(struct thread_heap *heap, struct span *span);

/* Any thread may call these. Flushing gives the spans back to their arenas. */
void span_cache_flush(struct thread_heap *heap);
size_t span_cache_bytes(const struct thread_heap *heap);
