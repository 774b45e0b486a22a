/* The validator. It holds all of the heap's locks, but other threads may be on their fast paths or
 * in remote frees. */
#include "config/options.h"
#include "heap/backend/page.h"
#include "heap/backend/spans.h"
#include "heap/inspect.h"
#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/slab_table.h"

#define REQUIRE(condition, error)                                                                  \
    do {                                                                                           \
        if (!(condition)) return error;                                                            \
    } while (0)
#define CHECK(call)                                                                                \
    do {                                                                                           \
        const char *error = call;                                                                  \
        if (error) return error;                                                                   \
    } while (0)

/* What a walk over the pages found, to compare with the counters and the lists. */
struct totals {
    size_t mapped, free_spans[FREE_KINDS], free_granules[FREE_KINDS]; /* of one arena */
    size_t promised;                                                  /* of one arena */
    size_t slabs, open_slabs, changed_slabs, slack_bytes;
    size_t full_spans; /* that belong in a lodger's `full` ring */
};

/* The slab table is a cache, so it may lack a slab. But any entry that it has must be right. */
static const char *check_entries(const struct span *span, struct region piece) {
    bool is_slab = span_use(span) == SPAN_SLAB;
    const struct thread_heap *heap = is_slab ? atomic_load(&span->owner) : thread_heap_first();
    for (char *at = piece.start; at < piece.end; at += GRANULE) {
        bool entered = is_slab || at == span->start || at == span_end(span) - GRANULE;
        const struct span *entry = address_map_span(at);
        REQUIRE(entered ? entry && entry == span : !entry, "the address map has a wrong span");
        if (!heap) continue;
        uintptr_t own = slab_table_own(heap, at);
        REQUIRE(slab_table_any(at, own) >= 2 * CLASS_COUNT ||
                    (is_slab && own == 2U * span->size_class),
                "the slab table has a wrong entry");
    }
    return NULL;
}

static const char *check_free_span(const struct span *span, struct totals *totals) {
    enum span_use kind = span_use(span);
    REQUIRE(span->node.major == span->granules && span->node.minor == (uintptr_t)span->start,
            "a free span has a wrong key in the tree");
    REQUIRE(free_spans_at_most(&span->page->arena->free, kind, span->granules,
                               (uintptr_t)span->start) == span,
            "a free span is not in the tree");
    const struct span *next =
        span_end(span) < page_end(span->page) ? address_map_span(span_end(span)) : NULL;
    REQUIRE(!next || span_use(next) != kind, "two free spans of one kind are neighbours");
    totals->free_spans[kind]++;
    totals->free_granules[kind] += span->granules;
    return NULL;
}

static const char *check_holes(const struct span *slab) {
    size_t usable = 0, before_holes = slab->capacity;
    for (size_t index = 0; index < slab->capacity; index++) {
        bool is_usable = slab_has_block_at(slab, slab->first_block + index * slab->block_size);
        REQUIRE(is_usable || !bitmap_get(slab->free_bits, index), "a block in a hole is available");
        usable += is_usable;
        if (!is_usable) before_holes = min_size(before_holes, index);
    }
    REQUIRE(usable == slab->usable && LOAD_RELAXED(slab->extent) <= before_holes * slab->block_size,
            "a slab miscounts the blocks that its holes have taken");
    return NULL;
}

static const char *check_slab(const struct span *slab, struct totals *totals) {
    REQUIRE(slab->size_class < CLASS_COUNT, "a slab has no class");
    REQUIRE(span_partition(slab) == atomic_load(&slab->owner)->partition,
            "a slab is in the wrong partition");
    REQUIRE(span_heap(slab) == atomic_load(&slab->owner)->heap->number,
            "a slab is in the wrong heap");
    const struct size_class *sizes = &size_classes[span_partition(slab)][slab->size_class];
    REQUIRE(slab->block_size == sizes->size && slab->granules >= sizes->least_granules &&
                slab->granules <= sizes->most_granules &&
                slab->capacity == span_size(slab) / sizes->size &&
                span_colour(slab) <= span_size(slab) - (size_t)slab->capacity * sizes->size,
            "a slab does not have the layout of its class");
    CHECK(check_holes(slab));
    size_t words = bitmap_words(slab->capacity);
    REQUIRE(bitmap_count(slab->free_bits, 0, slab->capacity) == slab->available &&
                bitmap_count(slab->free_bits, slab->capacity, words * WORD_BITS) == 0,
            "a slab miscounts its free blocks");
    for (size_t i = 0; i < words; i++)
        REQUIRE(!(slab->free_bits[i] & atomic_load(&slab->remote_bits[i])),
                "a block was freed twice");
    REQUIRE(slab->uncounted >= 0, "another thread freed a block twice");
    REQUIRE(slab->available < slab->usable || slab->uncounted, "an empty slab was kept");
    totals->slabs++;
    totals->open_slabs += slab->available > 0;
    totals->full_spans += span_heap(slab) && !slab->available;
    totals->changed_slabs += slab->links[RING_CHANGED].next != NULL;
    totals->slack_bytes +=
        count_ones(slab_present(slab)) * GRANULE - (size_t)slab->usable * slab->block_size;
    return NULL;
}

/* Whether a piece of this span starts at this address. */
static bool starts_at(const struct span *span, const char *at) {
    if (span_use(span) != SPAN_SLAB) return span->start == at;
    size_t offset = (size_t)(at - span->start);
    return span->granules <= SLAB_GRANULES_MAX && offset % GRANULE == 0 &&
           offset < span_size(span) && slab_present(span) >> offset / GRANULE & 1;
}

static const char *check_piece(const struct span *span, struct region piece,
                               struct totals *totals) {
    if (span_is_free(span)) CHECK(check_free_span(span, totals));
    if (span_use(span) == SPAN_SLAB) {
        uint64_t present = slab_present(span);
        if (slab_take_run(span, &present).start == piece.start) CHECK(check_slab(span, totals));
        totals->promised += LOAD_RELAXED(span->missing) != 0;
    }
    return check_entries(span, piece);
}

static const char *check_page(const struct page *page, struct totals *totals) {
    REQUIRE(page_size(page) >= options.min_page_size, "a page is below min_page_size");
    REQUIRE((uintptr_t)page->start % PAGE_UNIT == 0, "a page is misaligned");
    const struct page *next = page_at_or_after(page->start + 1);
    REQUIRE(!next || next->start >= page_end(page), "two pages overlap");
    size_t free_granules = 0;
    for (char *at = page->start; at < page_end(page);) {
        const struct span *span = address_map_span(at);
        REQUIRE(span && span->granules && starts_at(span, at) && span->page == page,
                "a page's spans do not tile it");
        struct region piece = {at, span_piece_end(span, at)};
        REQUIRE(piece.end > at && piece.end <= page_end(page), "a span passes the end of its page");
        CHECK(check_piece(span, piece, totals));
        if (span_is_free(span)) free_granules += span->granules;
        at = piece.end;
    }
    REQUIRE(free_granules == page->free_granules, "a page miscounts its free granules");
    totals->mapped += page_size(page);
    return NULL;
}

/* This and check_rings subtract what they expect from the totals, which must end at zero. */
static const char *check_arena(const struct arena *arena, struct totals *totals) {
    size_t count, free_spans = 0;
    CHECK(tree_validate(&arena->pages, &count));
    for (struct tree_node *node = tree_ceiling(&arena->pages, 0, 0); node; node = tree_next(node)) {
        const struct page *page = CONTAINER_OF(node, struct page, node);
        REQUIRE(page->arena == arena, "a page is in the wrong arena");
        CHECK(check_page(page, totals));
    }
    REQUIRE(count == arena->page_count && !(totals->mapped -= arena->mapped),
            "the pages are miscounted");
    for (int kind = 0; kind < FREE_KINDS; kind++) {
        CHECK(tree_validate(&arena->free.trees[kind], &count));
        REQUIRE(!(totals->free_spans[kind] -= count), "the tree holds a span that is not free");
        REQUIRE(!(totals->free_granules[kind] -= arena->free.granules[kind]),
                "the free spans are miscounted");
        free_spans += count;
    }
    REQUIRE(!(totals->promised -= arena->free.promised) &&
                arena->free.spare_count >= arena->free.promised,
            "a slab with holes lacks descriptors for its pieces");
    REQUIRE(free_spans == arena->free.count, "the free spans are miscounted");
    return NULL;
}

static const char *check_cached_block(const struct thread_heap *heap, unsigned size_class,
                                      const void *block) {
    const struct span *slab = address_map_span(block);
    REQUIRE(slab && span_use(slab) == SPAN_SLAB && slab->size_class == size_class,
            "a bin holds a block of another class");
    REQUIRE(span_heap(slab) == heap->heap->number && span_partition(slab) == heap->partition,
            "a bin holds a block of another heap or partition");
    size_t index = slab_index(slab, block);
    REQUIRE(slab_has_block_at(slab, block) && block == slab->first_block + index * slab->block_size,
            "a pointer into the middle of a block was freed");
    REQUIRE(!bitmap_get(slab->free_bits, index), "a block was freed twice");
    return NULL;
}

/* A slot of a bin is NULL while a thief has marked it. */
static const char *check_bin(const struct thread_heap *heap, unsigned size_class, void **bottom,
                             void **top) {
    /* A fork may have caught a pop that fails. */
    REQUIRE(top >= bottom - 1 && !bottom[-1], "a bin is out of bounds");
    for (void **slot = bottom; slot < top; slot++) {
        if (!*slot && heap->classes[size_class].marked_block) continue;
        CHECK(check_cached_block(heap, size_class, *slot));
        for (void **other = bottom; other < slot; other++)
            REQUIRE(*other != *slot, "a block was freed twice");
    }
    return NULL;
}

static const char *check_bins(const struct thread_heap *heap, unsigned size_class) {
    const struct class_state *state = &heap->classes[size_class];
    void **top = heap->bins[size_class].top;
    REQUIRE(!state->slots || top <= state->slots + state->slot_count, "a bin is out of bounds");
    CHECK(check_bin(heap, size_class, bin_bottom(heap, size_class), top));
    if (size_class >= OUTBOX_CLASSES) return NULL;
    void **sent = heap->outboxes[size_class].top;
    return check_bin(heap, size_class, sent - outbox_count(sent), sent);
}

/* Subtracts the ring's slabs from *total. */
static const char *check_ring(const struct thread_heap *heap, const struct ring *ring,
                              enum slab_ring kind, size_t *total) {
    const struct span *slab = ring->front;
    for (size_t i = 0; i < ring->count; i++, slab = slab->links[kind].next) {
        REQUIRE(slab && (*total)-- && slab->links[kind].next &&
                    slab->links[kind].next->links[kind].previous == slab,
                "a ring of slabs is broken");
        REQUIRE(span_use(slab) == SPAN_SLAB && atomic_load(&slab->owner) == heap &&
                    (kind != RING_OPEN ||
                     (ring == &heap->classes[slab->size_class].open && slab->available)),
                "a slab is in the wrong ring");
    }
    REQUIRE(slab == ring->front && !slab == !ring->count, "a ring of slabs is miscounted");
    return NULL;
}

/* Large blocks are not counted in the totals, since one may be on its way in or out without the
 * lock. */
static const char *check_full_ring(const struct thread_heap *heap, struct totals *totals) {
    const struct span *span = heap->full.front;
    for (size_t i = 0; i < heap->full.count; i++, span = span->links[RING_OPEN].next) {
        REQUIRE(span && span->links[RING_OPEN].next &&
                    span->links[RING_OPEN].next->links[RING_OPEN].previous == span,
                "a lodger's ring is broken");
        bool is_slab = span_use(span) == SPAN_SLAB;
        REQUIRE(heap->host && span_use(span) > SPAN_BUSY && atomic_load(&span->owner) == heap &&
                    span_heap(span) == heap->heap->number && !(is_slab && span->available),
                "a span is in the wrong ring");
        totals->full_spans -= is_slab;
    }
    REQUIRE(span == heap->full.front, "a lodger's ring is miscounted");
    return NULL;
}

static const char *check_rings(const struct thread_heap *heap, struct totals *totals) {
    size_t available = 0;
    CHECK(check_ring(heap, &heap->changed, RING_CHANGED, &totals->changed_slabs));
    CHECK(check_full_ring(heap, totals));
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        const struct ring *open = &heap->classes[size_class].open;
        totals->slabs -= heap->classes[size_class].slab_count;
        CHECK(check_ring(heap, open, RING_OPEN, &totals->open_slabs));
        const struct span *slab = open->front;
        for (size_t i = 0; i < open->count; i++, slab = slab->links[RING_OPEN].next)
            available += (size_t)slab->available * slab->block_size;
    }
    REQUIRE(available == heap->available_bytes, "a thread heap miscounts its available bytes");
    totals->slack_bytes -= heap->slack_bytes;
    return NULL;
}

static const char *check_all(void) {
    struct totals totals = {0};
    EACH_ARENA(arena) CHECK(check_arena(arena, &totals));
    REQUIRE(!options.limit || spans_in_use() <= options.limit, "the heap is over its limit");
    EACH_THREAD_HEAP (heap) {
        CHECK(check_rings(heap, &totals));
        if (!thread_heap_is_own(heap) && !thread_heap_is_abandoned(heap)) continue;
        for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++)
            CHECK(check_bins(heap, size_class));
    }
    REQUIRE(!totals.slabs, "the slabs are miscounted");
    REQUIRE(!totals.open_slabs && !totals.changed_slabs && !totals.full_spans,
            "a slab is missing from a ring");
    REQUIRE(!totals.slack_bytes, "the slabs' slack is miscounted");
    return NULL;
}

const char *heap_validate(void) {
    thread_heaps_pause();
    const char *error = check_all();
    thread_heaps_resume();
    return error;
}
