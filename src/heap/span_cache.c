#include "heap/span_cache.h"

#include "heap/spans.h"

#define SPAN_CACHE_BYTES MB

static struct span *take_at(struct thread_heap *heap, unsigned index) {
    struct span *span = heap->cached[index];
    heap->cached_count--;
    for (; index < heap->cached_count; index++) heap->cached[index] = heap->cached[index + 1];
    heap->cached_bytes -= span_size(span);
    span_set_use(span, SPAN_LARGE);
    return span;
}

struct span *span_cache_take(struct thread_heap *heap, size_t granules) {
    for (unsigned index = heap->cached_count; index--;)
        if (heap->cached[index]->granules == granules) return take_at(heap, index);
    return NULL;
}

void span_cache_put(struct thread_heap *heap, struct span *span) {
    while (heap->cached_count == SPAN_CACHE_SLOTS ||
           heap->cached_bytes + span_size(span) > SPAN_CACHE_BYTES)
        span_free(take_at(heap, 0));
    span_set_use(span, SPAN_CACHED);
    heap->cached[heap->cached_count++] = span;
    heap->cached_bytes += span_size(span);
}

void span_cache_flush(struct thread_heap *heap) {
    while (heap->cached_count) span_free(take_at(heap, heap->cached_count - 1));
}
