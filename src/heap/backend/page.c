#include "heap/backend/page.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "heap/backend/huge_pages.h"
#include "os/map.h"
#include "os/thread.h"

/* An arena extends one page for as long as it can, by mapping at the page's end, which is the
 * arena's frontier. So its free spans can always merge, and little is mapped ahead of need. Where
 * address space is scarce, each mapping is a page by itself instead, so that freeing can unmap it.
 *
 * To leave room for extending, each new frontier lies FRONTIER_GAP below the last. Nothing is
 * reserved: the kernel fills a gap from its top, so other mappings seldom reach the frontier. The
 * 1564 MB are the golden section of 4 GB, which keeps the arenas apart in the slab table. */
#define FRONTIER_GAP ((16 * 1024ULL + 1564) * MB)

static struct region page_region(const struct page *page) {
    return (struct region){page->start, page_end(page)};
}

static void attach(struct page *page) {
    struct arena *arena = page->arena;
    page->node = (struct tree_node){.minor = (uintptr_t)page->start};
    tree_insert(&arena->pages, &page->node);
    arena->page_count++;
    arena_count_mapped(arena, (ptrdiff_t)page_size(page));
}

static void detach(struct page *page) {
    struct arena *arena = page->arena;
    tree_remove(&arena->pages, &page->node);
    arena->page_count--;
    arena_count_mapped(arena, -(ptrdiff_t)page_size(page));
}

static char *cover(char *start, size_t size) {
    if (!start || address_map_cover(start, size, NULL)) return start;
    os_unmap(start, size);
    return NULL;
}

static char *map_anywhere(size_t size, size_t alignment) {
    char *start = os_map_aligned(size, max_size(alignment, HUGE_OS_PAGE));
    return cover(start ?: os_map_aligned(size, max_size(alignment, PAGE_UNIT)), size);
}

/* Frontiers go down from the thread pointer of the first caller. Returns NULL once they have used
 * half of the addresses below it. */
static char *new_frontier(void) {
    static _Atomic uintptr_t top, count; /* they order nothing */
    atomic_compare_exchange_strong(&top, &(uintptr_t){0}, os_thread_pointer());
    uint64_t depth = (ADD_RELAXED(count, 1) + 1) * FRONTIER_GAP;
    uintptr_t from = LOAD_RELAXED(top);
    return depth < from / 2 ? (char *)align_down(from - (uintptr_t)depth, HUGE_OS_PAGE) : NULL;
}

static char *map_at(char *start, size_t size) {
    return start && os_map_at(start, size) ? cover(start, size) : NULL;
}

/* The frontier moves before the memory is mapped, so that two threads can extend one page at
 * once. */
static char *map_at_frontier(struct arena *arena, size_t size) {
    char *start = LOAD_RELAXED(arena->frontier);
    while (start && !atomic_compare_exchange_weak(&arena->frontier, &start, start + size)) continue;
    if (map_at(start, size)) return start;
    /* An impossible size, as from a damaged file, should use up no frontier. */
    if ((start || size > LEAF_BYTES) && !os_could_map(size)) {
        if (start) atomic_compare_exchange_strong(&arena->frontier, &(char *){start + size}, start);
        return NULL;
    }
    start = map_at(new_frontier(), size) ?: map_anywhere(size, GRANULE);
    STORE_RELAXED(arena->frontier, start ? start + size : NULL);
    return start;
}

static struct page *new_page(struct arena *arena, struct region region, bool scarce) {
    struct page *page = descriptor_take(&arena->free);
    *page = (struct page){.arena = arena,
                          .start = region.start,
                          .granules = region_size(region) / GRANULE,
                          .scarce = scarce};
    attach(page);
    return page;
}

static size_t rounded_to_map(size_t size) {
    return align_up(max_size(size, options.min_page_size), HUGE_OS_PAGE);
}

/* Gives new memory to a locked and stocked arena. */
static void add_mapped(struct arena *arena, struct region region, bool apart, bool scarce) {
    struct page *page = apart ? NULL : page_containing(arena, region.start - 1);
    if (page && !page->reserved) {
        page->granules += region_size(region) / GRANULE;
        arena_count_mapped(arena, (ptrdiff_t)region_size(region));
    } else {
        page = new_page(arena, region, scarce);
    }
    free_spans_add(&arena->free, span_describe(&arena->free, page, region), SPAN_CLEAN);
}

struct span *page_map(struct arena *home, size_t size, size_t alignment, bool apart) {
    bool scarce = os_address_space_is_scarce();
    apart |= scarce || alignment > HUGE_OS_PAGE;
    size = rounded_to_map(size);
    char *start = apart ? map_anywhere(size, alignment) : map_at_frontier(home, size);
    if (!start) return NULL;
    os_use_huge_pages(start, size, false);

    struct arena *arena = arena_lock_any(home);
    if (!arena_stock(arena)) {
        arena_unlock(arena);
        os_unmap(start, size);
        return NULL;
    }
    add_mapped(arena, (struct region){start, start + size}, apart, scarce);
    return address_map_span(start + size - GRANULE);
}

bool page_extend(struct arena *arena, size_t size) {
    size = rounded_to_map(size);
    char *start = os_address_space_is_scarce() ? NULL : map_at_frontier(arena, size);
    if (!start) return false;
    os_use_huge_pages(start, size, false);
    add_mapped(arena, (struct region){start, start + size}, false, false);
    return true;
}

static struct page *page_of_node(struct tree_node *node) {
    return node ? CONTAINER_OF(node, struct page, node) : NULL;
}

/* Takes the free spans from `start` to the end of the page out of the trees and the address map, as
 * one span. *kind is what restore_tail should put that span back as. */
static struct span *take_tail(struct page *page, char *start, enum span_use *kind) {
    struct contents contents = {0};
    struct span *tail =
        free_spans_take(&page->arena->free, (struct place){address_map_span(start), start},
                        (size_t)(page_end(page) - start) / GRANULE, &contents);
    bool clean = !contents.of[SPAN_DIRTY].start && !contents.of[SPAN_PREFAULTED].start;
    *kind = clean ? SPAN_CLEAN : SPAN_DIRTY;
    address_map_remove(tail);
    return tail;
}

static void restore_tail(struct span *tail, enum span_use kind) {
    struct arena *arena = tail->page->arena;
    if (kind == SPAN_DIRTY) arena_note_freed(arena, span_region(tail));
    address_map_add(tail);
    free_spans_add(&arena->free, tail, kind);
}

/* Returns false if the kernel refuses, as it does when splitting a mapping would pass its limit on
 * mappings. */
static bool unmap(struct page *page) {
    struct arena *arena = page->arena;
    enum span_use kind;
    struct span *span = take_tail(page, page->start, &kind);
    huge_pages_forget(page_region(page));
    bool unmapped = os_unmap(page->start, page_size(page));
    if (unmapped) {
        atomic_compare_exchange_strong(&arena->frontier, &(char *){page_end(page)}, page->start);
        detach(page);
        descriptor_discard(&arena->free, span);
        descriptor_discard(&arena->free, page);
    } else {
        restore_tail(span, kind);
    }
    return unmapped;
}

static bool is_unused(const struct page *page, bool only_clean) {
    const struct span *first = address_map_span(page->start);
    if (page->free_granules < page->granules || page->reserved) return false;
    return !only_clean || (span_use(first) == SPAN_CLEAN && first->granules == page->granules);
}

/* Makes the clean end of a page into a page of its own, so that it can be unmapped. Both parts must
 * be at least min_page_size long. */
static void split_off_clean_end(struct page *page) {
    struct free_spans *free = &page->arena->free;
    struct span *last = address_map_span(page_end(page) - GRANULE);
    if (span_use(last) != SPAN_CLEAN || last->start == page->start || page->reserved) return;
    size_t kept = max_size(last->start - page->start, options.min_page_size);
    struct region end = {page->start + align_up(kept, HUGE_OS_PAGE), page_end(page)};
    if (region_size(end) < options.min_page_size || !arena_stock(page->arena)) return;
    struct span *span =
        free_spans_take(free, (struct place){last, end.start}, region_size(end) / GRANULE, NULL);
    page->granules -= span->granules;
    arena_count_mapped(page->arena, -(ptrdiff_t)span_size(span));
    span->page = new_page(page->arena, end, page->scarce);
    free_spans_add(free, span, SPAN_CLEAN);
}

bool pages_unmap_free(struct arena *arena, bool only_clean, bool patient) {
    bool any = false;
    if (!arena_try_lock(arena, patient)) return false;
    uintptr_t next = 0;
    for (struct page *page; (page = page_of_node(tree_ceiling(&arena->pages, 0, next)));) {
        split_off_clean_end(page);
        next = (uintptr_t)page_end(page);
        if (is_unused(page, only_clean)) any |= unmap(page);
    }
    arena_unlock(arena);
    return any;
}

/* Returns the start of the grown mapping, or NULL. */
static char *remap(char *start, size_t size, size_t new_size) {
    /* Check the size first, since an impossible one would make leaves that the address map never
     * frees. */
    if (new_size - size > LEAF_BYTES && !os_could_map(new_size - size)) return NULL;
    if (!address_map_cover(start, new_size, NULL)) return NULL;
    int error = os_extend(start, size, new_size);
    if (error != ENOMEM) return error ? NULL : start;
    char *target = os_address_space_is_scarce() ? NULL : map_anywhere(new_size, GRANULE);
    /* If the move fails, the target is not unmapped: another thread may have mapped it again. */
    if (target) return os_move(start, size, target, new_size) ? target : NULL;
    /* There may be no address space for both mappings at once. glibc would still succeed here. */
    struct spare_leaves spares = {0};
    if (spare_leaves_map(&spares, new_size)) target = os_remap(start, size, new_size, PAGE_UNIT);
    if (target) address_map_cover(target, new_size, &spares);
    spare_leaves_release(&spares);
    return target;
}

bool page_grow(struct span *span, size_t size) {
    struct page *page = span->page;
    struct arena *arena = page->arena;
    size_t old_size = page_size(page);
    size = align_up(size, HUGE_OS_PAGE);
    ASSERT(size > old_size && !page->reserved && span->start == page->start,
           "a page grows from its first span, and is not the reserve");
    enum span_use kind = SPAN_CLEAN;
    struct span *tail = page->free_granules ? take_tail(page, span_end(span), &kind) : NULL;
    /* As soon as the page has moved, another mapping may take its old addresses. */
    address_map_remove(span);
    detach(page);
    huge_pages_forget(page_region(page)); /* the kernel moves only what is one mapping */
    char *start = remap(page->start, old_size, size);
    if (start) {
        span->first_block = start + span_colour(span);
        span->start = page->start = start;
        page->granules = size / GRANULE;
    }
    attach(page);
    address_map_add(span);
    struct span *added =
        start ? span_describe(&arena->free, page, (struct region){start + old_size, start + size})
              : NULL;
    if (tail) {
        tail->start = span_end(span);
        restore_tail(tail, kind);
    }
    if (added) free_spans_add(&arena->free, added, SPAN_CLEAN);
    return added;
}

struct page *page_containing(const struct arena *arena, const void *address) {
    struct page *page = page_of_node(tree_floor(&arena->pages, 0, (uintptr_t)address));
    return page && (uintptr_t)address < (uintptr_t)page_end(page) ? page : NULL;
}

struct page *page_at_or_after(const void *address) {
    struct page *lowest = NULL;
    EACH_ARENA(arena) {
        struct page *page = page_of_node(tree_ceiling(&arena->pages, 0, (uintptr_t)address));
        if (page && (!lowest || page->start < lowest->start)) lowest = page;
    }
    return lowest;
}
