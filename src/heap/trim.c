/* Giving memory back on request, all at once. */
#include "heap/backend/free_spans.h"
#include "heap/backend/purge.h"
#include "heap/heap.h"
#include "heap/local/bins.h"
#include "heap/local/supply.h"

void heap_collect_thread(void) {
    struct thread_heap *heap = heap_thread.own;
    if (heap == &no_heap) return;
    os_lock(&heap->lock);
    bins_flush_all(heap);
    supply_reclaim(heap);
    os_unlock(&heap->lock);
}

static bool purge_slabs(struct thread_heap *heap) {
    bool purged = false;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        struct span *front = heap->classes[size_class].slabs, *slab = front;
        if (!slab) continue;
        do {
            if (slab->age != SLAB_PURGED) purged |= purge_slab(slab);
        } while ((slab = slab->next) != front);
    }
    return purged;
}

bool heap_trim(void) {
    bool purged = false;
    heap_collect_thread();
    /* Two passes, since the first sends the blocks in ended threads' outboxes to other heaps. */
    for (int pass = 0; pass < 2; pass++) {
        EACH_THREAD_HEAP (heap) {
            if (pass == 0) thread_heap_check_owner(heap);
            os_lock(&heap->lock);
            supply_reclaim(heap);
            if (pass == 1) purged |= purge_slabs(heap);
            os_unlock(&heap->lock);
        }
    }
    purged |= purge_free_pages();
    os_lock(&tree_lock);
    purged |= purge_down_to(0);
    os_unlock(&tree_lock);
    return purged;
}
