/* The validator. It holds the locks, but other threads may be on their fast paths or in remote
 * frees. */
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
    size_t slabs, open_slabs, slack_bytes;
};

/* The slab table is a cache, so it may lack a slab. What it says must be true. */
static const char *check_entries(const struct span *span) {
    bool is_slab = span_use(span) == SPAN_SLAB;
    const struct thread_heap *heap = is_slab ? atomic_load(&span->owner) : thread_heap_first();
    for (char *at = span->start; at < span_end(span); at += GRANULE) {
        bool entered = is_slab || at == span->start || at == span_end(span) - GRANULE;
        REQUIRE(address_map_span(at) == (entered ? span : NULL),
                "the address map has a wrong span");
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

static const char *check_slab(const struct span *slab, struct totals *totals) {
    REQUIRE(slab->size_class < CLASS_COUNT, "a slab has no class");
    REQUIRE(span_partition(slab) == atomic_load(&slab->owner)->partition,
            "a slab is in the wrong partition");
    const struct size_class *sizes = &size_classes[span_partition(slab)][slab->size_class];
    REQUIRE(slab->block_size == sizes->size &&
                (slab->granules == sizes->slab_granules ||
                 slab->granules == sizes->small_slab_granules) &&
                slab->capacity == span_size(slab) / sizes->size &&
                slab->extent == slab->capacity * sizes->size,
            "a slab does not have the layout of its class");
    size_t words = bitmap_words(slab->capacity);
    REQUIRE(bitmap_count(slab->free_bits, 0, slab->capacity) == slab->available &&
                bitmap_count(slab->free_bits, slab->capacity, words * WORD_BITS) == 0,
            "a slab miscounts its free blocks");
    for (size_t i = 0; i < words; i++)
        REQUIRE(!(slab->free_bits[i] & atomic_load(&slab->remote_bits[i])),
                "a block was freed twice");
    REQUIRE(slab->uncounted >= 0, "another thread freed a block twice");
    REQUIRE(slab->available < slab->capacity || slab->uncounted, "an empty slab was kept");
    totals->slabs++;
    totals->open_slabs += slab->available > 0;
    totals->slack_bytes += span_size(slab) - slab->extent;
    return NULL;
}

static const char *check_span(const struct span *span, struct totals *totals) {
    if (span_is_free(span)) CHECK(check_free_span(span, totals));
    if (span_use(span) == SPAN_SLAB) CHECK(check_slab(span, totals));
    return check_entries(span);
}

static const char *check_page(const struct page *page, struct totals *totals) {
    REQUIRE(page_size(page) >= options.min_page_size, "a page is below min_page_size");
    REQUIRE((uintptr_t)page->start % GRANULE == 0, "a page is misaligned");
    const struct page *next = page_at_or_after(page->start + 1);
    REQUIRE(!next || next->start >= page_end(page), "two pages overlap");
    size_t free_granules = 0;
    for (char *at = page->start; at < page_end(page);) {
        const struct span *span = address_map_span(at);
        REQUIRE(span && span->start == at && span->page == page && span->granules &&
                    span->granules <= (size_t)(page_end(page) - at) / GRANULE,
                "a page's spans do not tile it");
        CHECK(check_span(span, totals));
        if (span_is_free(span)) free_granules += span->granules;
        at = span_end(span);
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
    REQUIRE(count == arena->page_count && !(totals->mapped -= LOAD_RELAXED(arena->mapped)),
            "the pages are miscounted");
    for (int kind = 0; kind < FREE_KINDS; kind++) {
        CHECK(tree_validate(&arena->free.trees[kind], &count));
        REQUIRE(!(totals->free_spans[kind] -= count), "the tree holds a span that is not free");
        REQUIRE(!(totals->free_granules[kind] -= arena->free.granules[kind]),
                "the free spans are miscounted");
        free_spans += count;
    }
    REQUIRE(free_spans == arena->free.count, "the free spans are miscounted");
    return NULL;
}

static const char *check_cached_block(const struct thread_heap *owner, unsigned size_class,
                                      const void *block) {
    const struct span *slab = address_map_span(block);
    REQUIRE(slab && span_use(slab) == SPAN_SLAB && slab->size_class == size_class &&
                (!owner || size_class >= OUTBOX_CLASSES || atomic_load(&slab->owner) == owner),
            "a bin holds a block that is not its own");
    size_t index = slab_index(slab, block);
    REQUIRE(slab_holds(slab, block) && block == slab->start + index * slab->block_size,
            "a pointer into the middle of a block was freed");
    REQUIRE(!bitmap_get(slab->free_bits, index), "a block was freed twice");
    return NULL;
}

/* `owner` is NULL for an outbox. A slot is empty while another thread has marked it. */
static const char *check_bin(const struct thread_heap *owner, unsigned size_class, void **bottom,
                             void **top) {
    REQUIRE(top >= bottom && !bottom[-1], "a bin is out of bounds");
    for (void **slot = bottom; slot < top; slot++) {
        if (!*slot && owner && owner->classes[size_class].marked_block) continue;
        CHECK(check_cached_block(owner, size_class, *slot));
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
    return check_bin(NULL, size_class, sent - outbox_count(heap, size_class), sent);
}

static const char *check_rings(const struct thread_heap *heap, struct totals *totals) {
    size_t available = 0;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        const struct span *front = heap->classes[size_class].slabs, *slab = front;
        totals->slabs -= heap->classes[size_class].slab_count;
        if (!slab) continue;
        do {
            REQUIRE(totals->open_slabs-- && slab->next->previous == slab,
                    "a ring of slabs is broken");
            REQUIRE(span_use(slab) == SPAN_SLAB && atomic_load(&slab->owner) == heap &&
                        slab->size_class == size_class && slab->available,
                    "a slab is in the wrong ring");
            available += (size_t)slab->available * slab->block_size;
        } while ((slab = slab->next) != front);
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
        if (!thread_heap_is_own(heap) && !heap->abandoned) continue;
        for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++)
            CHECK(check_bins(heap, size_class));
    }
    REQUIRE(!totals.slabs, "the slabs are miscounted");
    REQUIRE(!totals.open_slabs, "a slab with free blocks is in no ring");
    REQUIRE(!totals.slack_bytes, "the slabs' slack is miscounted");
    return NULL;
}

const char *heap_validate(void) {
    thread_heaps_lock_all();
    arenas_lock_all();
    const char *error = check_all();
    arenas_unlock_all();
    thread_heaps_unlock_all();
    return error;
}
