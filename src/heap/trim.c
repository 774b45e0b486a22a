/* Giving memory back on request, all at once. */
#include "heap/backend/prefault.h"
#include "heap/backend/purge.h"
#include "heap/heap.h"
#include "heap/local/bins.h"
#include "heap/local/steal.h"
#include "heap/local/supply/reclaim.h"

/* Threads that are growing are about to fill the slabs at the front of their rings. This much of
 * those is not purged. */
#define MOST_SPARED (4 * MB)

enum { SLABS_AT_ONCE = 32 };

void heap_collect_thread(void) {
    for (int partition = 0; partition < PARTITION_COUNT; partition++) {
        struct thread_heap *heap = heap_thread.own[partition];
        if (heap == &no_heap) continue;
        os_lock(&heap->lock);
        bins_flush_all(heap);
        reclaim_from(heap);
        os_unlock(&heap->lock);
    }
}

static bool is_another_that_grows(const struct thread_heap *heap) {
    if (thread_heap_is_own(heap) || !heap->arena) return false;
    arena_lock(heap->arena);
    bool grows = prefault_is_spared_by_trims(heap->arena);
    arena_unlock(heap->arena);
    return grows;
}

static void empty_caches(void) {
    struct steal steal = {0};
    EACH_THREAD_HEAP (heap) {
        thread_heap_check_owner(heap);
        os_lock(&heap->lock);
        reclaim_from(heap);
        bool is_full = !thread_heap_is_own(heap) && !heap->abandoned && steal_begin(&steal, heap);
        os_unlock(&heap->lock);
        if (is_full) steal_finish(&steal, true);
    }
    steal_finish(&steal, true);
}

/* A slab that is looked at goes to the back of its ring, so the front is always the next. That lets
 * the lock be dropped now and then, for the owner's sake. */
static bool purge_slabs(struct thread_heap *heap, struct class_state *state, size_t *may_spare) {
    bool purged = false;
    struct span *first = NULL;
    for (size_t left = state->slab_count; left && state->slabs && state->slabs != first; left--) {
        struct span *slab = state->slabs;
        state->slabs = slab->next;
        if (!first) first = slab;
        size_t available = (size_t)slab->available * slab->block_size;
        if (slab == first && may_spare && available <= *may_spare)
            *may_spare -= available;
        else if (slab->age != SLAB_PURGED)
            purged |= reclaim_slab_pages(heap, slab);
        if (left % SLABS_AT_ONCE) continue;
        os_unlock(&heap->lock);
        os_lock(&heap->lock);
    }
    return purged;
}

bool heap_trim(void) {
    bool purged = false;
    size_t left_to_spare = MOST_SPARED;
    heap_collect_thread();
    empty_caches();
    EACH_THREAD_HEAP (heap) {
        bool is_growing = is_another_that_grows(heap);
        os_lock(&heap->lock);
        reclaim_from(heap); /* ended threads' outboxes have just sent it more */
        size_t *may_spare = is_growing && !heap->abandoned ? &left_to_spare : NULL;
        for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++)
            purged |= purge_slabs(heap, &heap->classes[size_class], may_spare);
        os_unlock(&heap->lock);
    }
    EACH_ARENA(arena) purged |= purge_everything(arena, arena == thread_heap_home());
    return purged;
}
