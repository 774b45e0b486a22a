#include "heap/backend/page.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "heap/backend/age.h"
#include "heap/backend/huge_pages.h"
#include "os/map.h"

#define GROWN_PAGE_MAX (1024 * MB)

/* A page for a long block has room for this many like it, which can then merge when freed. */
enum { BLOCKS_PER_PAGE = 4 };

static struct region page_region(const struct page *page) {
    return (struct region){page->start, page_end(page)};
}

static void attach(struct page *page) {
    struct arena *arena = page->arena;
    page->node = (struct tree_node){.minor = (uintptr_t)page->start};
    tree_insert(&arena->pages, &page->node);
    arena->page_count++;
    STORE_RELAXED(arena->mapped, LOAD_RELAXED(arena->mapped) + page_size(page));
}

static void detach(struct page *page) {
    struct arena *arena = page->arena;
    tree_remove(&arena->pages, &page->node);
    arena->page_count--;
    STORE_RELAXED(arena->mapped, LOAD_RELAXED(arena->mapped) - page_size(page));
}

static char *map_covered(size_t size, size_t alignment) {
    char *start = os_map_aligned(size, max_size(alignment, HUGE_OS_PAGE));
    if (!start) start = os_map_aligned(size, alignment);
    if (!start || address_map_cover(start, size, NULL)) return start;
    os_unmap(start, size);
    return NULL;
}

/* Pages grow with the heap, since spans merge only within a page. Addresses cost nothing until they
 * are used, unless they are scarce or every mapping is locked into memory. */
static size_t preferred_size(size_t size, size_t least) {
    size_t room = max_size(min_size(arenas_mapped(), GROWN_PAGE_MAX) * 2,
                           min_size(size, GROWN_PAGE_MAX) * BLOCKS_PER_PAGE);
    size_t grown = align_up(min_size(room, GROWN_PAGE_MAX), HUGE_OS_PAGE);
    return grown > least && !os_locks_new_mappings() ? grown : least;
}

struct span *page_map(struct arena *home, size_t size, size_t alignment, bool exact) {
    bool scarce = os_address_space_is_scarce();
    size_t least = align_up(max_size(size, options.min_page_size), HUGE_OS_PAGE);
    size = exact || scarce ? least : preferred_size(size, least);
    char *start = map_covered(size, alignment);
    if (!start && size > least) start = map_covered(size = least, alignment);
    if (!start) return NULL;
    os_use_huge_pages(start, size, false);

    struct arena *arena = arena_lock_any(home);
    if (!arena_stock(arena)) {
        arena_unlock(arena);
        os_unmap(start, size);
        return NULL;
    }
    struct page *page = descriptor_take(&arena->free);
    *page =
        (struct page){.arena = arena, .start = start, .granules = size / GRANULE, .scarce = scarce};
    attach(page);
    struct span *span = span_describe(&arena->free, page, page_region(page));
    free_spans_add(&arena->free, span, SPAN_CLEAN);
    return span;
}

static struct page *page_of_node(struct tree_node *node) {
    return node ? CONTAINER_OF(node, struct page, node) : NULL;
}

/* Takes a page's free spans from `start` on out of the trees and the address map, as one span. */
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
    if (kind == SPAN_DIRTY) age_set(span_region(tail), age_stamp_now());
    if (kind == SPAN_DIRTY) STORE_RELAXED(arena->purge_due, true);
    address_map_add(tail);
    free_spans_add(&arena->free, tail, kind);
}

/* Drops the lock meanwhile. The kernel refuses if that would split one mapping too many. */
static bool unmap(struct page *page) {
    struct arena *arena = page->arena;
    enum span_use kind;
    struct span *span = take_tail(page, page->start, &kind);
    detach(page);
    arena_unlock(arena);
    huge_pages_turn_off(page_region(page));
    bool unmapped = os_unmap(page->start, page_size(page));
    arena_lock(arena);
    if (unmapped) {
        descriptor_discard(&arena->free, span);
        descriptor_discard(&arena->free, page);
    } else {
        attach(page);
        restore_tail(span, kind);
    }
    return unmapped;
}

static bool is_unused(const struct page *page, bool only_clean) {
    const struct span *first = address_map_span(page->start);
    if (page->free_granules < page->granules || page->reserved) return false;
    return !only_clean || (span_use(first) == SPAN_CLEAN && first->granules == page->granules);
}

bool pages_unmap_free(struct arena *arena, bool only_clean) {
    bool any = false;
    if (!only_clean)
        arena_lock(arena);
    else if (!arena_lock_briefly(arena))
        return false;
    uintptr_t next = 0;
    for (struct page *page; (page = page_of_node(tree_ceiling(&arena->pages, 0, next)));) {
        next = (uintptr_t)page_end(page);
        if (is_unused(page, only_clean)) any |= unmap(page);
    }
    arena_unlock(arena);
    return any;
}

/* Where the grown page is, or NULL. */
static char *remap(char *start, size_t size, size_t new_size) {
    /* Checked first, since the address map never frees the leaves that an impossible size makes. */
    if (new_size - size > GROWN_PAGE_MAX && !os_could_map(new_size - size)) return NULL;
    if (!address_map_cover(start, new_size, NULL)) return NULL;
    int error = os_extend(start, size, new_size);
    if (error != ENOMEM) return error ? NULL : start;
    char *target = os_address_space_is_scarce() ? NULL : map_covered(new_size, GRANULE);
    /* If the move fails, the target is not unmapped: another thread may have mapped it again. */
    if (target) return os_move(start, size, target, new_size) ? target : NULL;
    /* There may be no address space for both mappings at once. glibc would still succeed here. */
    struct spare_leaves spares = {0};
    if (spare_leaves_map(&spares, new_size)) target = os_remap(start, size, new_size, GRANULE);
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
    void *spare = descriptor_take(&arena->free); /* others may use up the rest meanwhile */
    /* As soon as the page has moved, another mapping may take its old addresses. */
    address_map_remove(span);
    detach(page);
    arena_unlock(arena);

    huge_pages_turn_off(page_region(page)); /* the kernel moves only what is one mapping */
    char *start = remap(page->start, old_size, size);

    arena_lock(arena);
    if (start) {
        span->start = page->start = start;
        page->granules = size / GRANULE;
    }
    attach(page);
    address_map_add(span);
    descriptor_discard(&arena->free, spare);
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
