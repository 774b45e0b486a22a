#include "heap/backend/free_spans.h"

#include "heap/backend/address_map.h"
#include "heap/backend/metadata.h"

struct free_spans free_spans;
struct os_lock tree_lock;

/* Unused descriptors, kept here so that a split or a merge takes no second lock. */
static struct span *spares;

bool span_spares_ensure(unsigned count) {
    for (const struct span *spare = spares; spare && count; spare = spare->next) count--;
    for (; count; count--) {
        struct span *span = metadata_alloc(sizeof *span);
        if (!span) return false;
        span_discard(span);
    }
    return true;
}

struct span *span_describe(struct page *page, char *start, size_t granules) {
    if (!span_spares_ensure(1)) return NULL;
    struct span *span = spares;
    spares = span->next;
    span->page = page;
    span->start = start;
    span->granules = granules;
    span_set_use(span, SPAN_LARGE);
    address_map_add(span);
    return span;
}

void span_discard(struct span *span) {
    span->next = spares;
    spares = span;
}

static struct tree *root_for(const struct span *span) {
    return span->resident ? &free_spans.warm : &free_spans.cold;
}

static size_t count_resident(const struct page *page, const char *start, size_t granules) {
    size_t first = granule_in_page(page, start);
    return bitmap_count(page->resident, first, first + granules);
}

void free_spans_insert(struct span *span) {
    ASSERT(os_is_locked(&tree_lock), "the tree lock is held");
    ASSERT(span->granules && span->start >= span->page->start &&
               span_end(span) <= page_end(span->page),
           "a free span lies in its page");
    ASSERT_COSTLY(span->resident == count_resident(span->page, span->start, span->granules),
                  "a free span counts its resident granules");
    span_set_use(span, SPAN_FREE);
    span->node.major = span->granules;
    span->node.minor = (uintptr_t)span->start;
    tree_insert(root_for(span), &span->node);
    free_spans.count++;
    free_spans.granules += span->granules;
    free_spans.resident += span->resident;
}

void free_spans_remove(struct span *span) {
    ASSERT(os_is_locked(&tree_lock), "the tree lock is held");
    ASSERT_COSTLY(tree_ceiling(root_for(span), span->granules, (uintptr_t)span->start) ==
                      &span->node,
                  "a free span is in the tree");
    tree_remove(root_for(span), &span->node);
    free_spans.count--;
    free_spans.granules -= span->granules;
    free_spans.resident -= span->resident;
}

struct span *free_spans_best_fit(const struct tree *root, size_t granules, size_t alignment) {
    struct tree_node *node = tree_ceiling(root, granules, 0);
    /* The best fit is misaligned. Instead of trying each span, ask for one that fits at any
     * address. */
    if (node && node->minor & (alignment - 1))
        node = tree_ceiling(root, granules + alignment / GRANULE - 1, 0);
    return node ? CONTAINER_OF(node, struct span, node) : NULL;
}

static struct span *free_span_at(const char *address) {
    struct span *span = address_map_span(address);
    return span && span_use(span) == SPAN_FREE ? span : NULL;
}

struct span *free_span_after(const struct span *span) {
    return span_end(span) < page_end(span->page) ? free_span_at(span_end(span)) : NULL;
}

static struct span *free_span_before(const struct span *span) {
    return span->start > span->page->start ? free_span_at(span->start - GRANULE) : NULL;
}

static void absorb(struct span *span, struct span *neighbour) {
    if (!neighbour) return;
    free_spans_remove(neighbour);
    address_map_remove(neighbour);
    address_map_remove(span);
    if (neighbour->start < span->start) span->start = neighbour->start;
    span->granules += neighbour->granules;
    span->resident += neighbour->resident;
    address_map_add(span);
    span_discard(neighbour);
}

void free_spans_merge_in(struct span *span) {
    size_t first = granule_in_page(span->page, span->start);
    bitmap_set(span->page->resident, first, first + span->granules);
    span->resident = span->granules;
    absorb(span, free_span_before(span));
    absorb(span, free_span_after(span));
    free_spans_insert(span);
}

static void insert_remainder(struct page *page, char *start, size_t granules, size_t resident) {
    if (!granules) return;
    struct span *span = span_describe(page, start, granules);
    span->resident = resident;
    free_spans_insert(span);
}

struct span *free_spans_split(struct span *span, size_t offset, size_t granules) {
    ASSERT(granules && offset + granules <= span->granules, "a split lies within its span");
    if (!span_spares_ensure(2)) return NULL;
    struct page *page = span->page;
    char *before = span->start, *start = before + offset * GRANULE;
    size_t after_granules = span->granules - offset - granules;
    /* The remainder may be very long, so its resident granules are found by subtraction. */
    size_t remaining = span->resident - count_resident(page, start, granules);
    size_t before_resident = after_granules ? count_resident(page, before, offset) : remaining;

    free_spans_remove(span);
    address_map_remove(span);
    span->start = start;
    span->granules = granules;
    span_set_use(span, SPAN_LARGE);
    address_map_add(span);
    insert_remainder(page, before, offset, before_resident);
    insert_remainder(page, span_end(span), after_granules, remaining - before_resident);
    return span;
}

void free_spans_extend_into(struct span *span, struct span *next, size_t granules) {
    ASSERT(next->start == span_end(span) && granules <= next->granules,
           "a span grows into its neighbour");
    free_spans_remove(next);
    address_map_remove(next);
    next->resident -= count_resident(next->page, next->start, granules);
    next->start += granules * GRANULE;
    next->granules -= granules;
    if (span->granules > 1) address_map_set_span(span_end(span) - GRANULE, NULL);
    span->granules += granules;
    address_map_add(span);
    if (next->granules) {
        address_map_add(next);
        free_spans_insert(next);
    } else {
        span_discard(next);
    }
}

struct span *span_containing(const struct page *page, const char *address) {
    const char *at = page->start + granule_in_page(page, address) * GRANULE;
    struct span *span;
    while (!(span = address_map_span(at))) at -= GRANULE;
    return span;
}
