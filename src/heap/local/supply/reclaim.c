#include "heap/local/supply/reclaim.h"

#include "heap/backend/huge_pages.h"
#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/steal.h"
#include "heap/local/supply/span_cache.h"
#include "os/map.h"

#include <string.h>

/* Bins that have not grown by this much are left to housekeeping. */
#define WORTH_STEALING (128 * KB)

/* A thread empties its own bins if they have grown by this much, and its heap by four times it. */
#define WORTH_FLUSHING MB

/* A bit for each class of which an abandoned pool may have a slab. Relaxed: it is only a hint, and
 * is set and cleared under the pool's lock. */
static _Atomic uint64_t abandoned_classes[PARTITION_COUNT];
_Static_assert(CLASS_COUNT <= 64, "one bit for each class");

static bool abandon_slabs(struct thread_heap *heap) {
    if (!heap->available_bytes) return true;
    struct thread_heap *pool = abandoned_pools[heap->partition];
    if (!os_try_lock(&pool->lock)) return false;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        if (!heap->classes[size_class].slabs) continue;
        while (heap->classes[size_class].slabs)
            slab_transfer(heap, pool, heap->classes[size_class].slabs);
        atomic_fetch_or_explicit(&abandoned_classes[heap->partition], 1ULL << size_class,
                                 memory_order_relaxed);
    }
    os_unlock(&pool->lock);
    return true;
}

bool reclaim_abandoned_slab(struct thread_heap *heap, unsigned size_class) {
    struct thread_heap *pool = abandoned_pools[heap->partition];
    uint64_t bit = 1ULL << size_class;
    if (!(atomic_load_explicit(&abandoned_classes[heap->partition], memory_order_relaxed) & bit))
        return false;
    if (!os_try_lock(&pool->lock)) return false;
    struct span *slab = pool->classes[size_class].slabs;
    if (slab)
        slab_transfer(pool, heap, slab);
    else
        atomic_fetch_and_explicit(&abandoned_classes[heap->partition], ~bit, memory_order_relaxed);
    os_unlock(&pool->lock);
    return slab;
}

void reclaim_from(struct thread_heap *heap) {
    ASSERT(os_is_locked(&heap->lock), "a heap is locked while its memory is reclaimed");
    if (heap->abandoned && !heap->drained) bins_flush_all(heap);
    remote_collect(heap, SIZE_MAX);
    if (heap->abandoned) heap->drained = abandon_slabs(heap);
    span_cache_flush(heap);
}

/* A thread is idle if it has taken no slow path since the last look. One that is not keeps its
 * caches, and stays on the list. Returns whether the batch is full. */
static bool reclaim_if_idle(struct thread_heap *other, struct steal *steal) {
    unsigned activity = LOAD_RELAXED(other->activity);
    bool idle = other->abandoned || activity == other->scavenged_at;
    other->scavenged_at = activity;
    if (!idle) {
        remote_collect(other, SIZE_MAX);
        thread_heap_list(other);
        return false;
    }
    reclaim_from(other);
    return other->bin_budget >= WORTH_STEALING && steal_begin(steal, other);
}

static void reclaim_from_self(struct thread_heap *heap) {
    if (!os_lock_briefly(&heap->lock)) return;
    if (heap->bin_budget >= WORTH_FLUSHING && heap->growth_since_flush >= 4 * WORTH_FLUSHING) {
        heap->growth_since_flush = 0;
        bins_flush_all(heap);
    }
    reclaim_from(heap);
    os_unlock(&heap->lock);
}

void reclaim_for(struct thread_heap *heap) {
    reclaim_from_self(heap);
    struct steal steal = {0};
    struct thread_heap *list = thread_heaps_take_list();
    for (struct thread_heap *other; (other = thread_heaps_pop(&list));) {
        if (other == heap || !os_try_lock(&other->lock)) {
            thread_heap_list(other);
            continue;
        }
        bool is_full = reclaim_if_idle(other, &steal);
        os_unlock(&other->lock);
        if (is_full) steal_finish(&steal, false);
    }
    steal_finish(&steal, false);
}

/* The whole OS pages in the next run of free blocks that has any, from block *next on. */
static struct region next_free_pages(const struct span *slab, const uint64_t *bits, size_t *next) {
    while (*next < slab->capacity) {
        size_t first = bitmap_find(bits, *next, slab->capacity, true);
        *next = bitmap_find(bits, first, slab->capacity, false);
        char *end =
            *next < slab->capacity ? slab->start + *next * slab->block_size : span_end(slab);
        struct region pages = region_inner(
            (struct region){slab->start + first * slab->block_size, end}, os_page_size());
        if (first < *next && region_size(pages)) return pages;
    }
    return (struct region){0};
}

/* Meanwhile the free blocks look allocated, so nobody is given one and the slab stays. */
bool reclaim_slab_pages(struct thread_heap *heap, struct span *slab) {
    slab->age = SLAB_PURGED;
    size_t next = 0;
    struct region pages = next_free_pages(slab, slab->free_bits, &next);
    if (!pages.start || slab->page->reserved) return false;
    struct withheld *record = slab_withhold(heap, slab);
    if (!record) {
        slab->age = SLAB_ACTIVE;
        STORE_RELAXED(heap->slabs_changed, true);
        return false;
    }
    os_unlock(&heap->lock);

    bool purged = false;
    for (; pages.start; pages = next_free_pages(slab, record->bits, &next))
        purged |= huge_pages_purge(pages);

    slab_lock_and_restore(record);
    os_lock(&heap->lock);
    return purged;
}
