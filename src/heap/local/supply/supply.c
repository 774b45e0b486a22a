#include "heap/local/supply/supply.h"

#include "config/options.h"
#include "heap/backend/huge_pages.h"
#include "heap/backend/spans.h"
#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/supply/density.h"
#include "heap/local/supply/reclaim.h"
#include "heap/local/supply/span_cache.h"
#include "os/map.h"

#include <string.h>

/* A thread reclaims memory from the thread heaps each time that it has grown by this much. */
#define RECLAIM_INTERVAL MB

/* Clearing this much takes as long as purging it and then taking a few faults. */
#define ALWAYS_CLEARED (128 * KB)

/* Bounds the pause of a refill after another thread has freed a whole level. */
enum { SLABS_COLLECTED_AT_ONCE = 64 };

/* How many short slabs of a class a thread gets before it gets full-sized ones, and how many it
 * must have filled before the next is expected to fill too. */
enum { SHORT_SLABS = 16, UNPROVEN_SLABS = 2 };

static void reclaim_if_due(struct thread_heap *heap) {
    if (LIKELY(heap->growth < RECLAIM_INTERVAL)) return;
    heap->growth_since_flush += heap->growth;
    heap->growth = 0;
    reclaim_for(heap);
}

static struct span *reuse(struct thread_heap *heap, const struct span_request *request) {
    struct span *span = span_reuse(heap->arena, request);
    if (span) return span;
    heap->growth += min_size(request->granules * GRANULE, 8 * RECLAIM_INTERVAL);
    if (heap->growth < RECLAIM_INTERVAL) return NULL;
    reclaim_if_due(heap);
    return span_reuse(heap->arena, request);
}

static struct forecast forecast_for(struct thread_heap *heap, size_t block_size, size_t bytes,
                                    bool zeroed) {
    if (options.huge_pages == HUGE_PAGES_ON) return (struct forecast){true, true, NULL};
    return density_forecast(heap, block_size, bytes, zeroed);
}

static void sample_if_due(struct forecast forecast, const struct span *span, struct region used,
                          const struct contents *contents) {
    if (forecast.to_sample && !span->page->reserved)
        density_sample(forecast.to_sample, used,
                       !forecast.dense && !contents->of[SPAN_DIRTY].start);
}

/* A block of up to an OS page touches every OS page that it lies in. */
static struct span *new_slab_span(struct thread_heap *heap, const struct size_class *sizes,
                                  size_t slab_count) {
    size_t granules = slab_count < SHORT_SLABS ? sizes->small_slab_granules : sizes->slab_granules;
    struct span_request request = {granules, GRANULE, .size = granules * GRANULE};
    struct span *span = reuse(heap, &request);
    if (span) return span;
    struct forecast forecast = {.dense = options.huge_pages == HUGE_PAGES_ON};
    if (slab_count >= UNPROVEN_SLABS)
        forecast = sizes->size <= 4 * KB ? (struct forecast){.dense = true}
                                         : forecast_for(heap, sizes->size, request.size, false);
    request.dense = forecast.dense;
    struct contents contents = {0};
    span = span_alloc(heap->arena, &request, &contents);
    /* The first blocks are the ones that are sure to have been handed out. */
    if (span)
        sample_if_due(forecast, span,
                      (struct region){span->start, span->start + max_size(sizes->size, GRANULE)},
                      &contents);
    return span;
}

/* Drops the lock while it gets a span. */
static void add_slab(struct thread_heap *heap, unsigned size_class) {
    struct class_state *state = &heap->classes[size_class];
    size_t slab_count = state->slab_count;
    os_unlock(&heap->lock);
    struct span *span = new_slab_span(heap, &heap->sizes[size_class], slab_count);
    os_lock(&heap->lock);
    bin_restore(heap, size_class);
    /* Blocks of this class may have come back meanwhile. A new slab would then stay empty. */
    if (span && (state->slabs || heap->bins[size_class].top[-1]))
        span_free(span);
    else if (span)
        slab_create(heap, span, size_class);
}

static void find_slab(struct thread_heap *heap, unsigned size_class) {
    while (!heap->classes[size_class].slabs && remote_collect(heap, SLABS_COLLECTED_AT_ONCE))
        continue;
    if (!heap->classes[size_class].slabs && !reclaim_abandoned_slab(heap, size_class))
        add_slab(heap, size_class);
}

static void fill_bin(struct thread_heap *heap, unsigned size_class, size_t wanted) {
    struct bin *bin = &heap->bins[size_class];
    if (bin->top[-1]) return; /* a signal handler has used it while it was unlocked */
    void **bottom = bin->top;
    size_t missing = wanted;
    while (missing && heap->classes[size_class].slabs)
        missing -= slab_take(heap, heap->classes[size_class].slabs, bottom + missing, missing);
    if (missing) memmove(bottom, bottom + missing, (wanted - missing) * sizeof *bottom);
    bin->top = bottom + wanted - missing;
}

void *supply_refill(struct thread_heap *heap, unsigned size_class) {
    reclaim_if_due(heap);
    size_t wanted = bin_lock_for_batch(heap, size_class, BATCH_FILL);
    if (wanted) {
        find_slab(heap, size_class);
        fill_bin(heap, size_class, wanted);
    }
    void *block = bin_pop(&heap->bins[size_class]);
    os_unlock(&heap->lock);
    return block;
}

/* Sparse memory is zeroed by purging it, which leaves it to cost only what the game touches. */
static void zero(const struct span *span, struct region dirty, bool may_be_dense) {
    struct region pages = region_inner(dirty, os_page_size());
    bool may_purge = !may_be_dense && !span->page->reserved && options.purge_delay != OPTION_NEVER;
    if (may_purge && region_size(pages) > ALWAYS_CLEARED && huge_pages_purge(pages)) {
        memset(pages.end, 0, dirty.end - pages.end);
        dirty.end = pages.start;
    }
    if (region_size(dirty)) memset(dirty.start, 0, region_size(dirty));
}

static struct span *finish_block(struct thread_heap *heap, struct span_request *request,
                                 struct span *span, bool zeroed) {
    /* The padding before a strictly aligned block would be faulted in for nothing. */
    bool padded = request->alignment > max_size(request->size / 4, GRANULE);
    bool needs_forecast = span ? request->size > ALWAYS_CLEARED : !padded;
    struct forecast forecast = {0};
    if (needs_forecast) forecast = forecast_for(heap, request->size, request->size, zeroed);
    request->dense = forecast.dense;
    struct contents contents = {0};
    if (span)
        contents.of[SPAN_DIRTY] = span_region(span);
    else if (!(span = span_alloc(heap->arena, request, &contents)))
        return NULL;
    struct region used = {span->start, span->start + request->size};
    if (zeroed) zero(span, region_overlap(contents.of[SPAN_DIRTY], used), forecast.may_be_dense);
    sample_if_due(forecast, span, used, &contents);
    return span;
}

static NOINLINE struct span *from_arenas(struct thread_heap *heap, size_t granules, size_t size,
                                         size_t alignment, enum block_form form) {
    struct span_request request = {granules, max_size(alignment, GRANULE), size,
                                   .growing = form == BLOCK_GROWING};
    struct span *span = reuse(heap, &request);
    if (span && form != BLOCK_ZEROED) return span;
    return finish_block(heap, &request, span, form == BLOCK_ZEROED);
}

struct span *supply_block(struct thread_heap *heap, size_t size, size_t alignment,
                          enum block_form form) {
    size_t asked = granules_for(size);
    size_t granules = span_cache_round(form == BLOCK_GROWING ? span_with_headroom(asked) : asked);
    struct span *span = span_cache_take(heap, granules, alignment);
    /* Memory that is reused at this rate would soon be faulted in again if it were purged. */
    if (span && form == BLOCK_ZEROED) memset(span->start, 0, size);
    if (!span) span = from_arenas(heap, granules, size, alignment, form);
    if (!span) return NULL;
    span->asked = asked;
    STORE_RELAXED(span->partition, heap->partition);
    return span;
}

static bool grow(struct thread_heap *heap, struct span *span, size_t size, bool may_move) {
    size_t old_size = span_size(span);
    struct span_request request = {span_cache_round(granules_for(size)), GRANULE, size,
                                   .growing = true};
    struct forecast forecast = forecast_for(heap, size, size - old_size, false);
    request.dense = forecast.dense;
    struct contents contents = {0};
    if (!span_grow(span, &request, may_move, &contents)) return false;
    if (contents.of[SPAN_CLEAN].start || contents.of[SPAN_PREFAULTED].start)
        sample_if_due(forecast, span, (struct region){span->start + old_size, span->start + size},
                      &contents);
    return true;
}

/* A block keeps its headroom until it is made smaller than it was. */
bool supply_resize(struct thread_heap *heap, struct span *span, size_t size, bool may_move) {
    size_t asked = granules_for(size), granules = span_cache_round(asked);
    if (asked > span->granules) {
        if (!grow(heap, span, size, may_move)) return false;
    } else if (asked < span->asked && granules < span->granules) {
        span_shrink(span, granules);
    }
    span->asked = asked;
    return true;
}
