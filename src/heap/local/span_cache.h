/* The spans that a thread has just freed. Reusing one takes no tree lock, and its memory is likely
 * to be in the processor's cache. A cached span cannot merge, so they all go back to the tree
 * before the thread takes much new memory, and in every round of housekeeping. Under the thread
 * heap's lock. */
#pragma once

#include "heap/local/thread_heap.h"

#define SPAN_CACHE_LARGEST (512 * KB)

/* A large span of `least` to `most` granules, or NULL. */
struct span *span_cache_take(struct thread_heap *heap, size_t least, size_t most);

/* Takes a span of at most SPAN_CACHE_LARGEST, passing older ones on to the tree. */
void span_cache_put(struct thread_heap *heap, struct span *span);

void span_cache_flush(struct thread_heap *heap);
