/* A thread's cache of the large blocks, of up to 512 KB, that it has just freed. Reusing one takes
 * no lock, and its memory is likely to be in the processor's cache. Such blocks are rounded up to
 * one of 4 lengths in each doubling, and each length has a short stack. */
#pragma once

#include "heap/local/thread_heap.h"

/* Each length is one granule more than a round number, so that a block of a round size has room for
 * its colour. */
enum { SPAN_CACHE_LONGEST = 512 * KB / GRANULE + 1, SPAN_CACHE_STEPS = 4 };

/* The lengths near this one are 1 << span_cache_shift granules apart. */
static inline unsigned span_cache_shift(size_t granules) {
    return 31 - (unsigned)__builtin_clz((unsigned)(granules - 1) / SPAN_CACHE_STEPS | 1);
}

/* The length that a block of these granules is given. */
static inline size_t span_cache_round(size_t granules) {
    if (granules > SPAN_CACHE_LONGEST) return granules;
    return align_up(granules - 1, (size_t)1 << span_cache_shift(granules)) + 1;
}

/* These two are for the owner, with no lock held. `granules` must come from span_cache_round. */
struct span *span_cache_take(struct thread_heap *heap, size_t granules, size_t alignment);
bool span_cache_put(struct thread_heap *heap, struct span *span);

/* Any thread may call these. Flushing gives the spans back to their arenas. */
void span_cache_flush(struct thread_heap *heap);
size_t span_cache_bytes(const struct thread_heap *heap);
