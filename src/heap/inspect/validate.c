/* The validator. It holds the locks, but other threads may be on their fast paths or in remote
 * frees. */
#include "config/options.h"
#include "heap/backend/free_spans.h"
#include "heap/inspect.h"
#include "heap/local/slab.h"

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
    size_t pages, mapped;
    size_t free_spans, free_granules, resident;
    size_t slabs, open_slabs, slack_bytes, cached_spans;
};

static const char *check_entries(const struct span *span) {
    const struct bin *bin = NULL;
    if (span_use(span) == SPAN_SLAB) bin = &atomic_load(&span->owner)->bins[span->size_class];
    for (char *at = span->start; at < span_end(span); at += GRANULE) {
        bool entered = bin || at == span->start || at == span_end(span) - GRANULE;
        REQUIRE(address_map_span(at) == (entered ? span : NULL),
                "the address map has a wrong span");
        REQUIRE(address_map_bin(at) == bin, "the address map has a wrong bin");
    }
    return NULL;
}

static const char *check_free_span(const struct span *span, size_t resident,
                                   struct totals *totals) {
    const struct tree *root = resident ? &free_spans.warm : &free_spans.cold;
    REQUIRE(span->resident == resident, "a free span miscounts its resident granules");
    REQUIRE(span->node.major == span->granules && span->node.minor == (uintptr_t)span->start,
            "a free span has a wrong key in the tree");
    REQUIRE(tree_ceiling(root, span->granules, (uintptr_t)span->start) == &span->node,
            "a free span is not in the tree");
    REQUIRE(!free_span_after(span), "two free spans are neighbours");
    totals->free_spans++;
    totals->free_granules += span->granules;
    totals->resident += resident;
    return NULL;
}

static const char *check_slab(const struct span *slab, struct totals *totals) {
    REQUIRE(slab->size_class < CLASS_COUNT, "a slab has no class");
    const struct size_class *sizes = &size_classes[slab->size_class];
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
    size_t first = granule_in_page(span->page, span->start);
    size_t resident = bitmap_count(span->page->resident, first, first + span->granules);
    if (span_use(span) == SPAN_FREE)
        CHECK(check_free_span(span, resident, totals));
    else
        REQUIRE(!resident, "a span in use is marked as free and resident");
    if (span_use(span) == SPAN_SLAB) CHECK(check_slab(span, totals));
    totals->cached_spans += span_use(span) == SPAN_CACHED;
    return check_entries(span);
}

static const char *check_page(const struct page *page, struct totals *totals) {
    REQUIRE(page_size(page) >= options.min_page_size, "a page is below min_page_size");
    REQUIRE((uintptr_t)page->start % GRANULE == 0, "a page is misaligned");
    for (size_t i = 0; i < bitmap_words(page->granules); i++)
        REQUIRE(!(page->aged[i] & ~page->resident[i]), "a granule that is not resident has an age");
    for (char *at = page->start; at < page_end(page);) {
        const struct span *span = address_map_span(at);
        REQUIRE(span && span->start == at && span->page == page && span->granules &&
                    span->granules <= page->granules - granule_in_page(page, at),
                "a page's spans do not tile it");
        CHECK(check_span(span, totals));
        at = span_end(span);
    }
    totals->pages++;
    totals->mapped += page_size(page);
    return NULL;
}

static const char *check_pages(struct totals *totals) {
    size_t page_count, warm, cold;
    CHECK(tree_validate(&pages.by_address, &page_count));
    CHECK(tree_validate(&free_spans.warm, &warm));
    CHECK(tree_validate(&free_spans.cold, &cold));
    for (struct page *page = page_at_or_after(NULL); page; page = page_after(page))
        CHECK(check_page(page, totals));
    REQUIRE(totals->pages == page_count, "two pages overlap");
    REQUIRE(totals->pages == pages.count && totals->mapped == pages.mapped,
            "the pages are miscounted");
    REQUIRE(totals->free_spans == warm + cold, "the tree holds a span that is not free");
    REQUIRE(totals->free_spans == free_spans.count &&
                totals->free_granules == free_spans.granules &&
                totals->resident == free_spans.resident,
            "the free spans are miscounted");
    REQUIRE(!options.limit || bytes_in_spans() <= options.limit, "the heap is over its limit");
    return NULL;
}

static const char *check_bin(const struct thread_heap *heap, const struct bin *bin,
                             unsigned size_class) {
    const struct bin *own_bin = &heap->bins[size_class];
    void **bottom = bin_bottom(heap, bin);
    REQUIRE(bin->top >= bottom && bin->top <= bin->limit && !bottom[-1], "a bin is out of bounds");
    for (void **slot = bottom; slot < bin->top; slot++) {
        const struct bin *entry = address_map_bin(*slot);
        REQUIRE(entry && class_of_bin(entry) == size_class && (bin != own_bin || entry == own_bin),
                "a bin holds a block that is not its own");
        const struct span *slab = address_map_span(*slot);
        size_t index = slab_index(slab, *slot);
        REQUIRE(slab_holds(slab, *slot) && *slot == slab->start + index * slab->block_size,
                "a pointer into the middle of a block was freed");
        REQUIRE(!bitmap_get(slab->free_bits, index), "a block was freed twice");
        for (void **other = bottom; other < slot; other++)
            REQUIRE(*other != *slot, "a block was freed twice");
    }
    return NULL;
}

/* This and check_span_cache subtract what they find from the totals, which must end at zero. */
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

static const char *check_span_cache(const struct thread_heap *heap, struct totals *totals) {
    size_t bytes = 0;
    for (unsigned i = 0; i < heap->cached_count; i++) {
        REQUIRE(span_use(heap->cached[i]) == SPAN_CACHED,
                "a span cache holds a span that is in use");
        REQUIRE(heap->cached[i]->granules == heap->cached_granules[i],
                "a span cache has a wrong length");
        bytes += span_size(heap->cached[i]);
    }
    REQUIRE(bytes == heap->cached_bytes, "a span cache miscounts its bytes");
    totals->cached_spans -= heap->cached_count;
    return NULL;
}

static const char *check_all(void) {
    struct totals totals = {0};
    CHECK(check_pages(&totals));
    EACH_THREAD_HEAP (heap) {
        CHECK(check_rings(heap, &totals));
        CHECK(check_span_cache(heap, &totals));
        if (heap != heap_thread.own && !heap->abandoned) continue;
        for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
            CHECK(check_bin(heap, &heap->bins[size_class], size_class));
            CHECK(check_bin(heap, &heap->outboxes[size_class], size_class));
        }
    }
    REQUIRE(!totals.slabs, "the slabs are miscounted");
    REQUIRE(!totals.open_slabs, "a slab with free blocks is in no ring");
    REQUIRE(!totals.slack_bytes, "the slabs' slack is miscounted");
    REQUIRE(!totals.cached_spans, "a cached span is in no cache");
    return NULL;
}

const char *heap_validate(void) {
    thread_heaps_lock_all();
    os_lock(&tree_lock);
    const char *error = check_all();
    os_unlock(&tree_lock);
    thread_heaps_unlock_all();
    return error;
}
