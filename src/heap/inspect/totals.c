/* The totals of a heap that is in use, from the counts that it keeps. */
#include "heap/backend/spans.h"
#include "heap/inspect.h"
#include "heap/local/bins.h"
#include "heap/local/lodger.h"
#include "heap/local/remote.h"
#include "heap/local/span_cache.h"

size_t heap_list_pages(struct range *pages, size_t capacity) {
    size_t count = 0;
    EACH_ARENA(arena) {
        if (!arena_try_lock(arena, true)) return SIZE_MAX;
        struct tree_node *node = tree_ceiling(&arena->pages, 0, 0);
        for (; node; node = tree_next(node), count++) {
            const struct page *page = CONTAINER_OF(node, struct page, node);
            if (count < capacity)
                pages[count] = (struct range){(uintptr_t)page->start, (uintptr_t)page_end(page)};
        }
        arena_unlock(arena);
    }
    return count;
}

/* A bin or an outbox of a running thread is read as it is at this moment. */
static size_t bytes_in_bins(const struct thread_heap *heap) {
    size_t bytes = 0;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        void **top = __atomic_load_n(&heap->bins[size_class].top, __ATOMIC_RELAXED);
        size_t count = top > bin_bottom(heap, size_class) ? top - bin_bottom(heap, size_class) : 0;
        if (size_class < OUTBOX_CLASSES)
            count +=
                outbox_count(__atomic_load_n(&heap->outboxes[size_class].top, __ATOMIC_ACQUIRE));
        bytes += count * heap->sizes[size_class].size;
    }
    return bytes;
}

/* Free neighbours of different kinds can serve one block together. */
static size_t largest_free_in(const struct arena *arena) {
    size_t largest = 0;
    for (int kind = 0; kind < FREE_KINDS; kind++) {
        const struct span *span = free_spans_longest(&arena->free, kind);
        if (span) largest = max_size(largest, span->granules + free_granules_after(span, SIZE_MAX));
    }
    return largest * GRANULE;
}

/* If a stopped thread holds the arena's lock, the counts are read anyway. They may then be off by
 * the one change that the thread was making. */
static void add_arena(struct heap_stats *stats, struct arena *arena) {
    bool is_locked = arena_try_lock(arena, true);
    const size_t *granules = arena->free.granules;
    stats->mapped += arena->mapped;
    stats->free_resident += (granules[SPAN_DIRTY] + granules[SPAN_PREFAULTED]) * GRANULE;
    stats->metadata += arena->metadata.mapped;
    stats->pages += arena->page_count;
    stats->free_spans += arena->free.count;
    if (!is_locked) return;
    stats->largest_free = max_size(stats->largest_free, largest_free_in(arena));
    arena_unlock(arena);
}

/* Like add_arena, this reads the counts even without the lock. Returns the bytes in the thread
 * heap's spans that are in no block. */
static size_t add_thread_heap(struct heap_stats *stats, struct thread_heap *heap) {
    bool is_locked = thread_heap_try_lock(heap, true);
    if (is_locked) remote_collect(heap, SIZE_MAX);
    size_t unused = heap->available_bytes + heap->slack_bytes + LOAD_RELAXED(heap->colour_bytes);
    stats->cached += span_cache_bytes(heap) + (is_locked ? bytes_in_bins(heap) : 0);
    stats->thread_heaps += LOAD_RELAXED(heap->record.owner) != OWNER_EVERYONE;
    if (is_locked) os_unlock(&heap->lock);
    return unused;
}

void heap_get_stats(struct heap_stats *stats) {
    *stats = (struct heap_stats){0};
    size_t unused = 0;
    EACH_THREAD_HEAP (heap) unused += add_thread_heap(stats, heap);
    size_t in_spans = spans_in_use();
    EACH_ARENA(arena) add_arena(stats, arena);
    /* Other threads go on meanwhile, so the counts are not of one instant. */
    stats->in_spans = min_size(in_spans, stats->mapped);
    stats->in_use = stats->in_spans - min_size(unused + stats->cached, stats->in_spans);
    stats->peak_in_spans = max_size(spans_peak(), stats->in_spans);
}

void heap_get_usage(struct heap *heap, struct heap_usage *usage) {
    struct heap_stats stats = {0};
    size_t unused = LOAD_RELAXED(heap->held_back);
    EACH_LODGER (lodger, heap) unused += add_thread_heap(&stats, lodger);
    size_t in_spans = LOAD_RELAXED(heap->in_spans);
    *usage = (struct heap_usage){
        .in_use = in_spans - min_size(unused + stats.cached, in_spans),
        .in_spans = in_spans,
        .peak_in_spans = max_size(LOAD_RELAXED(heap->peak_in_spans), in_spans),
        .limit = LOAD_RELAXED(heap->limit),
    };
    heap_copy_name(heap, usage->name);
}
