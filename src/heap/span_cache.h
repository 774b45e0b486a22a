/* A few spans that a thread has just freed, kept in front of the tree lock. It is small because a
 * cached span cannot merge. Under the thread heap's lock. */
#pragma once

#include "heap/thread_heap.h"

#define SPAN_CACHE_LARGEST (512 * KB)

/* A large span of exactly this length, or NULL. */
struct span *span_cache_take(struct thread_heap *heap, size_t granules);

/* Takes a span of at most SPAN_CACHE_LARGEST, passing older ones on to the tree. */
void span_cache_put(struct thread_heap *heap, struct span *span);

void span_cache_flush(struct thread_heap *heap);
