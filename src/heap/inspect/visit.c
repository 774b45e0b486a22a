/* Walking this process's own heap while it is paused. The caches are flushed first, so the walk
 * needs no memory for a list of what is in them. */
#include "heap/inspect.h"
#include "heap/local/bins.h"
#include "heap/local/lodger.h"
#include "heap/local/remote.h"

static const struct heap_root own_root = HEAP_ROOT;

void heap_pause_and_flush(unsigned partitions) {
    thread_heaps_pause();
    EACH_THREAD_HEAP (heap) {
        if (partitions >> heap->partition & 1) bins_flush_all(heap);
    }
    /* Twice, for slabs that were sent to a former owner. */
    for (int pass = 0; pass < 2; pass++)
        EACH_THREAD_HEAP (heap) remote_collect(heap, SIZE_MAX);
}

void heap_resume(void) {
    thread_heaps_resume();
}

static void walk_own(struct heap_visitor visitor) {
    heap_pause_and_flush(visitor.partitions);
    heap_walk(&(struct heap_reader){.memory = &own_memory, .root = &own_root}, visitor);
    heap_resume();
}

void heap_each_run(unsigned partitions, heap_run_visitor *visit, void *context) {
    walk_own((struct heap_visitor){partitions, .run = visit, .context = context});
}

void heap_each_span(unsigned partitions, heap_span_visitor *visit, void *context) {
    walk_own((struct heap_visitor){partitions, .span = visit, .context = context});
}

void heap_flush_lodgers(struct heap *heap, unsigned partitions) {
    ASSERT(os_holds_every_lock(), "the heap is paused");
    EACH_LODGER (lodger, heap) {
        if (partitions >> lodger->partition & 1) bins_flush_all(lodger);
    }
    EACH_LODGER (lodger, heap) {
        if (partitions >> lodger->partition & 1) remote_collect(lodger, SIZE_MAX);
    }
}

static void visit_ring(const struct ring *ring, struct heap_visitor visitor) {
    const struct span *span = ring->front;
    for (size_t left = ring->count; left--; span = span->links[RING_OPEN].next)
        heap_walk_span(span, visitor);
}

void heap_each_run_in(struct heap *heap, unsigned partitions, heap_run_visitor *visit,
                      void *context) {
    struct heap_visitor visitor = {partitions, .run = visit, .context = context};
    thread_heaps_pause();
    heap_flush_lodgers(heap, partitions);
    EACH_LODGER (lodger, heap) {
        if (!(partitions >> lodger->partition & 1)) continue;
        visit_ring(&lodger->full, visitor);
        for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++)
            visit_ring(&lodger->classes[size_class].open, visitor);
    }
    thread_heaps_resume();
}
