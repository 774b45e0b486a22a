#include "heap/supply.h"

#include "heap/remote.h"
#include "heap/slab.h"
#include "heap/small.h"
#include "heap/span_cache.h"

#include <string.h>

/* A thread looks through the others' heaps once for each this much that it grows by. */
#define SCAVENGE_INTERVAL MB

/* A bit for each class that the orphanage may have. Relaxed: only a hint, set and cleared under
 * the orphanage's lock. */
static _Atomic uint64_t orphan_classes;
_Static_assert(CLASS_COUNT <= 64, "one bit for each class");

static bool give_up_slabs(struct thread_heap *heap) {
    if (!heap->available_bytes) return true;
    if (!os_try_lock(&orphanage->lock)) return false;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        if (!heap->classes[size_class].slabs) continue;
        while (heap->classes[size_class].slabs)
            slab_transfer(heap, orphanage, heap->classes[size_class].slabs);
        atomic_fetch_or_explicit(&orphan_classes, 1ULL << size_class, memory_order_relaxed);
    }
    os_unlock(&orphanage->lock);
    return true;
}

bool supply_orphan(struct thread_heap *heap, unsigned size_class) {
    uint64_t bit = 1ULL << size_class;
    if (!(atomic_load_explicit(&orphan_classes, memory_order_relaxed) & bit)) return false;
    if (!os_try_lock(&orphanage->lock)) return false;
    struct span *slab = orphanage->classes[size_class].slabs;
    if (slab)
        slab_transfer(orphanage, heap, slab);
    else
        atomic_fetch_and_explicit(&orphan_classes, ~bit, memory_order_relaxed);
    os_unlock(&orphanage->lock);
    return slab;
}

void supply_reclaim(struct thread_heap *heap) {
    if (heap->vacant && !heap->emptied) small_flush_all(heap);
    remote_collect(heap, SIZE_MAX);
    if (heap->vacant) heap->emptied = give_up_slabs(heap);
    span_cache_flush(heap);
}

static void scavenge(struct thread_heap *heap) {
    supply_reclaim(heap);
    for (struct thread_heap *other = thread_heap_first(); other; other = other->next) {
        if (other == heap || !os_try_lock(&other->lock)) continue;
        if (other->vacant || remote_has_mail(other)) supply_reclaim(other);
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
