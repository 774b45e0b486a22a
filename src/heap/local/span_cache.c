#include "heap/local/span_cache.h"

#include "heap/backend/spans.h"

#include <string.h>

#define SPAN_CACHE_BYTES (8 * MB)

/* Every thread frees slabs, but few gain from caching many. */
#define SLAB_CACHE_BYTES (64 * KB)

static struct span *take_at(struct thread_heap *heap, unsigned index) {
    struct span *span = heap->cached[index];
    size_t later = --heap->cached_count - index;
    memmove(&heap->cached[index], &heap->cached[index + 1], later * sizeof(struct span *));
    memmove(&heap->cached_granules[index], &heap->cached_granules[index + 1], later);
    heap->cached_bytes -= span_size(span);
    span_set_use(span, SPAN_LARGE);
    return span;
}

struct span *span_cache_take(struct thread_heap *heap, size_t least, size_t most) {
    /* Each span's score is its excess granules times SPAN_CACHE_SLOTS, plus its age. So the lowest
     * score is the best fit, and among equal fits the newest. A span that is too short wraps round
     * to a huge score. */
    size_t best = SIZE_MAX;
    for (unsigned age = 0; age < heap->cached_count; age++)
        best = min_size(
            best,
            (heap->cached_granules[heap->cached_count - 1 - age] - least) * SPAN_CACHE_SLOTS + age);
    if (best / SPAN_CACHE_SLOTS > most - least) return NULL;
    return take_at(heap, heap->cached_count - 1 - best % SPAN_CACHE_SLOTS);
}

void span_cache_put(struct thread_heap *heap, struct span *span) {
    ASSERT(os_is_locked(&heap->lock) && span_size(span) <= SPAN_CACHE_LARGEST,
           "a span cache is locked, and takes only short spans");
    if (span_use(span) == SPAN_SLAB && heap->cached_bytes >= SLAB_CACHE_BYTES) {
        span_free(span);
        return;
    }
    while (heap->cached_count == SPAN_CACHE_SLOTS ||
           heap->cached_bytes + span_size(span) > SPAN_CACHE_BYTES)
        span_free(take_at(heap, 0));
    span_set_use(span, SPAN_CACHED);
    heap->cached_granules[heap->cached_count] = (uint8_t)span->granules;
    heap->cached[heap->cached_count++] = span;
    heap->cached_bytes += span_size(span);
}

void span_cache_flush(struct thread_heap *heap) {
    while (heap->cached_count) span_free(take_at(heap, heap->cached_count - 1));
}
