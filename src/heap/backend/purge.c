#include "heap/backend/purge.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "heap/backend/free_spans.h"
#include "os/map.h"

/* Narrows a range to the OS pages wholly inside it, and says whether there are any. */
static bool whole_os_pages(char **start, char **end) {
    *start = (char *)align_up((uintptr_t)*start, os_page_size());
    *end = (char *)align_down((uintptr_t)*end, os_page_size());
    return *start < *end;
}

/* Purges granules of one free span. If the kernel refuses, they stay marked as resident. */
static bool purge_granules(struct span *span, size_t first, size_t end) {
    struct page *page = span->page;
    char *from = page->start + first * GRANULE, *to = page->start + end * GRANULE;
    ASSERT(span_use(span) == SPAN_FREE && from >= span->start && to <= span_end(span),
           "only free memory is purged");
    bitmap_clear(page->aged, first, end);
    if (page->reserved || !whole_os_pages(&from, &to)) return false;
    page_use_huge(page, false);
    if (!os_purge(from, to - from)) return false;

    first = granule_in_page(page, from);
    end = granule_in_page(page, to);
    free_spans_remove(span);
    span->resident -= bitmap_count(page->resident, first, end);
    bitmap_clear(page->resident, first, end);
    free_spans_insert(span);
    return true;
}

bool purge_whole_page(struct span *span) {
    ASSERT(span_use(span) == SPAN_FREE && span_fills_page(span), "only a free page is unmapped");
    if (span->page->reserved) return false;
    free_spans_remove(span);
    address_map_remove(span);
    if (page_unmap(span->page)) {
        span_discard(span);
        return true;
    }
    address_map_add(span);
    free_spans_insert(span);
    return false;
}

static struct span *span_of_free_page(const struct page *page) {
    struct span *span = address_map_span(page->start);
    return span_use(span) == SPAN_FREE && span_fills_page(span) ? span : NULL;
}

bool purge_aged(struct page *page) {
    size_t first = bitmap_find(page->aged, 0, page->granules, true);
    if (first < page->granules) {
        char *start = page->start + first * GRANULE;
        char *boundary = (char *)align_up((uintptr_t)start + 1, HUGE_OS_PAGE);
        size_t most = min_size(granule_in_page(page, boundary), page->granules);
        purge_granules(span_containing(page, start), first,
                       bitmap_find(page->aged, first, most, false));
        return true;
    }
    struct span *span = span_of_free_page(page);
    if (page->reserved || (span && !span->resident && purge_whole_page(span))) return false;
    if (options.huge_pages == HUGE_PAGES_AUTO) page_use_huge(page, false);
    for (size_t i = 0; i < bitmap_words(page->granules); i++) page->aged[i] = page->resident[i];
    return false;
}

bool purge_down_to(size_t resident_bytes) {
    size_t most = resident_bytes / GRANULE;
    bool purged = false;
    struct tree_node *node =
        free_spans.resident > most ? tree_ceiling(&free_spans.warm, 0, 0) : NULL;
    while (node && free_spans.resident > most) {
        struct span *span = CONTAINER_OF(node, struct span, node);
        node = tree_next(node);
        /* From the end, since spans are cut from the start. */
        size_t first = granule_in_page(span->page, span->start);
        size_t end = bitmap_end_of_set(span->page->resident, first, first + span->granules);
        size_t excess = free_spans.resident - most;
        if (span->resident > excess) purged |= purge_granules(span, end - excess, end);
        if (free_spans.resident > most) purged |= purge_granules(span, first, end);
    }
    return purged;
}

bool purge_free_pages(void) {
    bool purged = false;
    os_lock(&tree_lock);
    for (struct page *page = page_at_or_after(NULL), *next; page; page = next) {
        next = page_after(page);
        struct span *span = span_of_free_page(page);
        if (span) purged |= purge_whole_page(span);
    }
    os_unlock(&tree_lock);
    return purged;
}

bool purge_slab(struct span *slab) {
    slab->age = SLAB_PURGED;
    if (slab->page->reserved) return false;
    bool purged = false;
    for (size_t first, end = 0; end < slab->capacity;) {
        first = bitmap_find(slab->free_bits, end, slab->capacity, true);
        end = bitmap_find(slab->free_bits, first, slab->capacity, false);
        char *from = slab->start + first * slab->block_size;
        char *to = end < slab->capacity ? slab->start + end * slab->block_size : span_end(slab);
        if (!whole_os_pages(&from, &to)) continue;
        os_lock(&tree_lock);
        page_use_huge(slab->page, false);
        os_unlock(&tree_lock);
        purged |= os_purge(from, to - from);
    }
    return purged;
}
