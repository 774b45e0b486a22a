/* The spans that a thread has just freed, kept in front of the tree lock and in its own processor's
 * caches. A cached span cannot merge, so they all go back before the thread takes much new memory,
 * and in every round of housekeeping. Under the thread heap's lock. */
#pragma once

#include "heap/thread_heap.h"

#define SPAN_CACHE_LARGEST (512 * KB)

/* A large span of `least` to `most` granules, or NULL. */
struct span *span_cache_take(struct thread_heap *heap, size_t least, size_t most);

/* Takes a span of at most SPAN_CACHE_LARGEST, passing older ones on to the tree. */
void span_cache_put(struct thread_heap *heap, struct span *span);

void span_cache_flush(struct thread_heap *heap);
