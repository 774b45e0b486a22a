#include "heap/local/supply.h"

#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/span_cache.h"

#include <string.h>

/* A thread reclaims memory from other heaps each time that it has grown by this much. */
#define SCAVENGE_INTERVAL MB

/* Bounds the pause of a refill after another thread has freed a whole level. */
enum { SLABS_COLLECTED_AT_ONCE = 64 };

/* How many small slabs of a class a thread gets before it gets full-sized ones. */
enum { SMALL_SLABS = 16 };

/* A bit for each class of which the abandoned pool may have a slab. Relaxed: it is only a hint, and
 * is set and cleared under the pool's lock. */
static _Atomic uint64_t abandoned_classes;
_Static_assert(CLASS_COUNT <= 64, "one bit for each class");

static bool abandon_slabs(struct thread_heap *heap) {
    if (!heap->available_bytes) return true;
    if (!os_try_lock(&abandoned_pool->lock)) return false;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        if (!heap->classes[size_class].slabs) continue;
        while (heap->classes[size_class].slabs)
            slab_transfer(heap, abandoned_pool, heap->classes[size_class].slabs);
        atomic_fetch_or_explicit(&abandoned_classes, 1ULL << size_class, memory_order_relaxed);
    }
    os_unlock(&abandoned_pool->lock);
    return true;
}

static bool adopt_slab(struct thread_heap *heap, unsigned size_class) {
    uint64_t bit = 1ULL << size_class;
    if (!(atomic_load_explicit(&abandoned_classes, memory_order_relaxed) & bit)) return false;
    if (!os_try_lock(&abandoned_pool->lock)) return false;
    struct span *slab = abandoned_pool->classes[size_class].slabs;
    if (slab)
        slab_transfer(abandoned_pool, heap, slab);
    else
        atomic_fetch_and_explicit(&abandoned_classes, ~bit, memory_order_relaxed);
    os_unlock(&abandoned_pool->lock);
    return slab;
}

void supply_reclaim(struct thread_heap *heap) {
    ASSERT(os_is_locked(&heap->lock), "a heap is locked while its memory is reclaimed");
    if (heap->abandoned && !heap->drained) bins_flush_all(heap);
    remote_collect(heap, SIZE_MAX);
    if (heap->abandoned) heap->drained = abandon_slabs(heap);
    span_cache_flush(heap);
}

static void scavenge(struct thread_heap *heap) {
    supply_reclaim(heap);
    EACH_THREAD_HEAP (other) {
        if (other == heap || !os_try_lock(&other->lock)) continue;
        if (other->abandoned || remote_frees_pending(other)) supply_reclaim(other);
        os_unlock(&other->lock);
    }
}

struct span *supply_span(struct thread_heap *heap, struct span_request request) {
    size_t most = request.granules + (request.exact ? 0 : request.granules / 4);
    bool cacheable =
        request.alignment == GRANULE && request.granules <= SPAN_CACHE_LARGEST / GRANULE;
    struct span *span = cacheable ? span_cache_take(heap, request.granules, most) : NULL;
    if (span && request.zeroed) memset(span->start, 0, span_size(span));
    if (span) return span;

    request.only_resident = true;
    if ((span = span_alloc(request))) return span;

    heap->growth += request.granules * GRANULE;
    if (heap->growth >= SCAVENGE_INTERVAL) {
        heap->growth = 0;
        scavenge(heap);
    }
    request.only_resident = false;
    return span_alloc(request);
}

static bool add_slab(struct thread_heap *heap, unsigned size_class) {
    const struct size_class *sizes = &size_classes[size_class];
    bool small = heap->classes[size_class].slab_count < SMALL_SLABS;
    struct span_request request = {small ? sizes->small_slab_granules : sizes->slab_granules,
                                   .alignment = GRANULE, .exact = true};
    struct span *span = supply_span(heap, request);
    /* supply_span may have collected remote frees of this class. A new slab would then stay
     * empty. */
    if (span && heap->classes[size_class].slabs)
        span_free(span);
    else if (span)
        slab_create(heap, span, size_class);
    return heap->classes[size_class].slabs;
}

static bool find_slab(struct thread_heap *heap, unsigned size_class) {
    while (!heap->classes[size_class].slabs && remote_collect(heap, SLABS_COLLECTED_AT_ONCE))
        continue;
    return heap->classes[size_class].slabs || adopt_slab(heap, size_class) ||
           add_slab(heap, size_class);
}

static void fill_bin(struct thread_heap *heap, struct bin *bin, unsigned size_class) {
    ASSERT(bin_has_slots(bin) && !bin_count(heap, bin), "only an empty bin is filled");
    size_t wanted = bin_next_batch(heap, size_class, BATCH_FILL), missing = wanted;
    void **bottom = bin->top;
    while (missing && heap->classes[size_class].slabs)
        missing -= slab_take(heap, heap->classes[size_class].slabs, bottom + missing, missing);
    if (missing) memmove(bottom, bottom + missing, (wanted - missing) * sizeof *bottom);
    bin->top = bottom + wanted - missing;
}

void *supply_refill(struct thread_heap *heap, unsigned size_class) {
    struct bin *bin = &heap->bins[size_class];
    os_lock(&heap->lock);
    bool has_slots = bin_has_slots(bin) || bin_add_slots(heap, bin);
    if (has_slots && find_slab(heap, size_class)) fill_bin(heap, bin, size_class);
    os_unlock(&heap->lock);
    return bin_pop(bin);
}
