#include "heap/backend/page.h"
#include "heap/backend/spans.h"
#include "heap/inspect.h"
#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/supply/span_cache.h"

/* Locks the heap with these partitions' free blocks back in their slabs' bitmaps. */
static void flush_and_lock(unsigned partitions) {
    thread_heaps_lock_all();
    EACH_THREAD_HEAP (heap) {
        if (partitions >> heap->partition & 1) bins_flush_all(heap);
    }
    /* Twice, for slabs that were sent to a former owner. */
    for (int pass = 0; pass < 2; pass++)
        EACH_THREAD_HEAP (heap) remote_collect(heap, SIZE_MAX);
    arenas_lock_all();
}

/* Visits each span, or each piece of a slab that has holes. */
static void each_piece(unsigned partitions,
                       void (*visit)(const struct span *span, struct region piece, void *context),
                       void *context) {
    flush_and_lock(partitions);
    for (struct page *page = page_at_or_after(NULL); page; page = page_after(page)) {
        for (struct region piece = {.end = page->start}; piece.end < page_end(page);) {
            const struct span *span = address_map_span(piece.end);
            piece = (struct region){piece.end, span_piece_end(span, piece.end)};
            visit(span, piece, context);
        }
    }
    arenas_unlock_all();
    thread_heaps_unlock_all();
}

size_t heap_list_pages(struct range *pages, size_t capacity) {
    size_t count = 0;
    arenas_lock_all();
    for (struct page *page = page_at_or_after(NULL); page; page = page_after(page), count++)
        if (count < capacity)
            pages[count] = (struct range){(uintptr_t)page->start, (uintptr_t)page_end(page)};
    arenas_unlock_all();
    return count;
}

struct run_visitor {
    unsigned partitions;
    void (*visit)(struct heap_block first, size_t count, void *context);
    void *context;
};

static void visit_runs(const struct span *span, struct region piece, void *context) {
    struct run_visitor *visitor = context;
    enum partition partition = span_partition(span);
    if (!(visitor->partitions >> partition & 1)) return;
    if (span_use(span) == SPAN_LARGE) visitor->visit(span_large_block(span), 1, visitor->context);
    if (span_use(span) != SPAN_SLAB) return;
    uint64_t unused[SLAB_WORDS];
    slab_get_unused(span, unused);
    struct range blocks = slab_blocks_in(span, piece);
    size_t first, end = blocks.start, size = span->block_size;
    while ((first = bitmap_find(unused, end, blocks.end, false)) < blocks.end) {
        end = bitmap_find(unused, first, blocks.end, true);
        visitor->visit((struct heap_block){span->first_block + first * size, size, partition},
                       end - first, visitor->context);
    }
}

void heap_each_run(unsigned partitions,
                   void (*visit)(struct heap_block first, size_t count, void *context),
                   void *context) {
    each_piece(partitions, visit_runs, &(struct run_visitor){partitions, visit, context});
}

struct span_visitor {
    void (*visit)(const struct heap_span *span, void *context);
    void *context;
};

static size_t live_bytes_in(const struct span *slab, struct region piece) {
    uint64_t unused[SLAB_WORDS];
    slab_get_unused(slab, unused);
    struct range blocks = slab_blocks_in(slab, piece);
    return (blocks.end - blocks.start - bitmap_count(unused, blocks.start, blocks.end)) *
           slab->block_size;
}

static void visit_span(const struct span *span, struct region piece, void *context) {
    struct heap_span view = {.page_start = span->page->start,
                             .page_size = page_size(span->page),
                             .start = piece.start,
                             .size = region_size(piece),
                             .kind = HEAP_SPAN_FREE};
    switch (span_use(span)) {
    case SPAN_CLEAN:
        break;
    case SPAN_PREFAULTED:
    case SPAN_DIRTY:
    case SPAN_BUSY:
    case SPAN_CACHED:
        view.resident_bytes = view.size;
        break;
    case SPAN_LARGE:
        view.kind = HEAP_SPAN_LARGE;
        view.live_bytes = span_large_block(span).size;
        break;
    case SPAN_SLAB:
        view.kind = HEAP_SPAN_SLAB;
        view.block_size = span->block_size;
        view.live_bytes = live_bytes_in(span, piece);
        break;
    }
    struct span_visitor *visitor = context;
    visitor->visit(&view, visitor->context);
}

void heap_each_span(unsigned partitions, void (*visit)(const struct heap_span *span, void *context),
                    void *context) {
    each_piece(partitions, visit_span, &(struct span_visitor){visit, context});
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

static void add_arena(struct heap_stats *stats, const struct arena *arena) {
    const size_t *granules = arena->free.granules;
    stats->mapped += arena->mapped;
    stats->free_resident += (granules[SPAN_DIRTY] + granules[SPAN_PREFAULTED]) * GRANULE;
    stats->largest_free = max_size(stats->largest_free, largest_free_in(arena));
    stats->metadata += arena->metadata.mapped;
    stats->pages += arena->page_count;
    stats->free_spans += arena->free.count;
}

void heap_get_stats(struct heap_stats *stats) {
    *stats = (struct heap_stats){0};
    size_t unused = 0;
    thread_heaps_lock_all();
    EACH_THREAD_HEAP (heap) {
        remote_collect(heap, SIZE_MAX);
        unused += heap->available_bytes + heap->slack_bytes + LOAD_RELAXED(heap->colour_bytes);
        stats->cached += bytes_in_bins(heap) + span_cache_bytes(heap);
        stats->thread_heaps += heap != abandoned_pools[heap->partition];
    }
    arenas_lock_all();
    EACH_ARENA(arena) add_arena(stats, arena);
    /* Other threads may be counting spans in, or emptying their span caches, with no lock. */
    stats->in_spans = min_size(spans_in_use(), stats->mapped);
    stats->in_use = stats->in_spans - min_size(unused + stats->cached, stats->in_spans);
    stats->peak_in_spans = max_size(spans_peak(), stats->in_spans);
    arenas_unlock_all();
    thread_heaps_unlock_all();
}
