#include "heap/backend/free_spans.h"

#include "heap/backend/address_map.h"

/* How many spans a search tries to place a block in or around. This bounds the time under the
 * arena's lock. With fewer tries, a search would more often miss memory that fits. */
enum { SPANS_TRIED = 8 };

_Static_assert(sizeof(struct page) <= sizeof(struct span), "they share the spare descriptors");

void *descriptor_take(struct free_spans *free) {
    ASSERT(free->spare_count, "the arena was stocked with descriptors");
    struct free_list *descriptor = free->spares.next;
    free->spares.next = descriptor->next;
    free->spare_count--;
    return descriptor;
}

void descriptor_discard(struct free_spans *free, void *descriptor) {
    free_list_push(&free->spares, descriptor);
    free->spare_count++;
}

struct span *span_describe(struct free_spans *free, struct page *page, struct region region) {
    struct span *span = descriptor_take(free);
    span->page = page;
    span->start = region.start;
    span->granules = region_size(region) / GRANULE;
    span->first_block = NULL;
    STORE_RELAXED(span->partition, PARTITION_PLAIN);
    span_set_use(span, SPAN_LARGE);
    address_map_add(span);
    return span;
}

static void insert(struct free_spans *free, struct span *span, enum span_use kind) {
    ASSERT(span->granules && span->start >= span->page->start &&
               span_end(span) <= page_end(span->page),
           "a free span lies in its page");
    span_set_use(span, kind);
    span->node.major = span->granules;
    span->node.minor = (uintptr_t)span->start;
    tree_insert(&free->trees[kind], &span->node);
    free->count++;
    free->granules[kind] += span->granules;
    span->page->free_granules += span->granules;
}

/* Takes a span out of its tree and the address map, and discards its descriptor. */
static void discard(struct free_spans *free, struct span *span) {
    enum span_use kind = span_use(span);
    ASSERT(span_is_free(span), "only a free span is in a tree");
    ASSERT_COSTLY(free_spans_at_most(free, kind, span->granules, (uintptr_t)span->start) == span,
                  "a free span is in the tree of its kind");
    tree_remove(&free->trees[kind], &span->node);
    free->count--;
    free->granules[kind] -= span->granules;
    span->page->free_granules -= span->granules;
    address_map_remove(span);
    descriptor_discard(free, span);
}

/* Lengthens or shortens a free span. Most such changes keep the span's place in its tree. */
static void move_ends(struct free_spans *free, struct span *span, struct region region) {
    enum span_use kind = span_use(span);
    size_t granules = region_size(region) / GRANULE;
    ASSERT(span_is_free(span) && granules, "only a free span is in a tree");
    free->granules[kind] += granules - span->granules;
    span->page->free_granules += granules - span->granules;
    address_map_remove(span);
    span->start = region.start;
    span->granules = granules;
    address_map_add(span);
    tree_rekey(&free->trees[kind], &span->node, granules, (uintptr_t)region.start);
}

static struct span *span_of(struct tree_node *node) {
    return node ? CONTAINER_OF(node, struct span, node) : NULL;
}

struct span *free_spans_at_most(const struct free_spans *free, enum span_use kind, size_t granules,
                                uintptr_t address) {
    return span_of(tree_floor(&free->trees[kind], granules, address));
}

static struct span *free_span_at(const char *address) {
    struct span *span = address_map_span(address);
    return span && span_is_free(span) ? span : NULL;
}

struct span *free_span_after(const struct span *span) {
    return span_end(span) < page_end(span->page) ? free_span_at(span_end(span)) : NULL;
}

static struct span *free_span_before(const struct span *span) {
    return span->start > span->page->start ? free_span_at(span->start - GRANULE) : NULL;
}

size_t free_granules_after(const struct span *span, size_t enough) {
    size_t granules = 0;
    for (int i = 0; i < SPANS_PER_STEP && granules < enough && (span = free_span_after(span)); i++)
        granules += span->granules;
    return granules;
}

struct place place_in(struct span *span, size_t granules, size_t alignment) {
    if (!span) return (struct place){0};
    char *start = (char *)align_up((uintptr_t)span->start, alignment);
    bool fits = (size_t)(start - span->start) / GRANULE + granules <= span->granules;
    return (struct place){fits ? span : NULL, start};
}

struct place free_spans_best_fit(const struct free_spans *free, enum span_use kind, size_t granules,
                                 size_t alignment) {
    struct tree_node *node = tree_ceiling(&free->trees[kind], granules, 0);
    for (int i = 0; node && i < SPANS_TRIED; i++, node = tree_next(node)) {
        struct place place = place_in(span_of(node), granules, alignment);
        if (place.first) return place;
    }
    /* Instead of trying every span, ask for one that fits at any address. */
    if (node) node = tree_ceiling(&free->trees[kind], granules + alignment / GRANULE - 1, 0);
    return place_in(span_of(node), granules, alignment);
}

/* Finds a place that joins `span` with its free neighbours. The place starts where `span` does if
 * there is room after it, and otherwise earlier. */
static struct place place_around(struct span *span, size_t granules, size_t alignment) {
    size_t size = granules * GRANULE;
    uintptr_t end = (uintptr_t)span_end(span) +
                    free_granules_after(span, granules + alignment / GRANULE) * GRANULE;
    if (end - (uintptr_t)span->page->start < size) return (struct place){0};
    char *start = (char *)align_down(min_size((uintptr_t)span->start, end - size), alignment);
    for (int i = 0; span && span->start > start; i++)
        span = i < SPANS_PER_STEP ? free_span_before(span) : NULL;
    return (struct place){span, start};
}

struct place free_spans_combine(const struct free_spans *free, enum span_use kind, size_t least,
                                size_t granules, size_t alignment) {
    struct span *span = free_spans_longest(free, kind);
    for (int i = 0; span && span->granules >= least && i < SPANS_TRIED; i++) {
        struct place place = place_around(span, granules, alignment);
        if (place.first) return place;
        span = free_spans_at_most(free, kind, span->granules, (uintptr_t)span->start - 1);
    }
    return (struct place){0};
}

static void cut_out(struct free_spans *free, struct span *span, struct region taken) {
    struct region before = {span->start, taken.start}, after = {taken.end, span_end(span)};
    if (!region_size(before) && !region_size(after)) return discard(free, span);
    move_ends(free, span, region_size(after) ? after : before);
    if (region_size(before) && region_size(after))
        insert(free, span_describe(free, span->page, before), span_use(span));
}

struct span *free_spans_take(struct free_spans *free, struct place place, size_t granules,
                             struct contents *contents) {
    struct page *page = place.first->page;
    struct region taken = {place.start, place.start + granules * GRANULE};
    ASSERT(taken.start >= place.first->start && taken.start < span_end(place.first),
           "a place starts in its first span");
    for (char *at = place.first->start; at < taken.end;) {
        struct span *span = address_map_span(at);
        struct region whole = span_region(span), part = region_overlap(whole, taken);
        enum span_use kind = span_use(span);
        cut_out(free, span, taken);
        if (contents)
            contents->of[kind] = (struct region){contents->of[kind].start ?: part.start, part.end};
        at = whole.end;
    }
    return span_describe(free, page, taken);
}

static struct span *if_of_kind(struct span *span, enum span_use kind) {
    return span && span_use(span) == kind ? span : NULL;
}

void free_spans_add(struct free_spans *free, struct span *span, enum span_use kind) {
    struct span *before = if_of_kind(free_span_before(span), kind);
    struct span *after = if_of_kind(free_span_after(span), kind);
    if (!before && !after) return insert(free, span, kind);
    struct region merged = {(before ?: span)->start, span_end(after ?: span)};
    span_set_use(span, kind);
    address_map_remove(span);
    descriptor_discard(free, span);
    /* The longer neighbour is the likelier to keep its place in the tree. */
    bool keeps_after = !before || (after && after->granules > before->granules);
    if (before && after) discard(free, keeps_after ? before : after);
    move_ends(free, keeps_after ? after : before, merged);
}

static size_t promised_to(const struct span *slab) {
    uint64_t present = slab_present(slab);
    return LOAD_RELAXED(slab->missing) ? count_ones(present & ~(present << 1)) : 0;
}

static void add_piece(struct free_spans *free, struct page *page, struct region piece) {
    address_map_fill(piece, NULL);
    free_spans_add(free, span_describe(free, page, piece), SPAN_DIRTY);
}

void free_spans_add_hole(struct free_spans *free, struct span *slab, struct region hole) {
    uint64_t granules = bitmap_mask(0, (size_t)(hole.start - slab->start) / GRANULE,
                                    (size_t)(hole.end - slab->start) / GRANULE);
    free->promised -= promised_to(slab);
    STORE_RELAXED(slab->missing, LOAD_RELAXED(slab->missing) | granules);
    free->promised += promised_to(slab);
    add_piece(free, slab->page, hole);
}

void free_spans_add_slab(struct free_spans *free, struct span *slab) {
    if (LIKELY(!LOAD_RELAXED(slab->missing))) {
        address_map_fill((struct region){slab->start + GRANULE, span_end(slab) - GRANULE}, NULL);
        return free_spans_add(free, slab, SPAN_DIRTY);
    }
    free->promised -= promised_to(slab);
    for (uint64_t rest = slab_present(slab); rest;)
        add_piece(free, slab->page, slab_take_run(slab, &rest));
    descriptor_discard(free, slab);
}

struct span *span_containing(const char *address) {
    const char *at = (const char *)align_down((uintptr_t)address, GRANULE);
    struct span *span;
    while (!(span = address_map_span(at))) at -= GRANULE;
    return span;
}
