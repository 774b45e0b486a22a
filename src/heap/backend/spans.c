#include "heap/backend/spans.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "heap/backend/free_spans.h"
#include "heap/backend/huge_pages.h"
#include "heap/backend/purge.h"
#include "os/map.h"

#include <string.h>

/* Dirty memory of this size is zeroed by purging, since the game may touch little of it. */
#define ZERO_BY_PURGING (64 * MB)

static size_t peak;

size_t spans_peak(void) {
    return peak;
}

static bool within_limit(size_t more_granules) {
    return !options.limit || bytes_in_spans() + more_granules * GRANULE <= options.limit;
}

/* The most that may be resident. Free spans too small for any request would otherwise let RSS grow
 * with every level. Above this, the heap purges as much as it faults in. */
static size_t most_resident(void) {
    size_t most = peak + peak / 8 + HUGE_OS_PAGE + options.reserve;
    if (options.purge_delay == OPTION_NEVER) most = SIZE_MAX;
    return options.limit ? min_size(most, options.limit) : most;
}

static void note_growth(void) {
    size_t used = bytes_in_spans();
    peak = max_size(peak, used);
    purge_down_to(most_resident() - min_size(used, most_resident()));
}

static struct span *add_page(size_t size, size_t alignment) {
    struct page *page = span_spares_ensure(1) ? page_map(size, alignment) : NULL;
    if (!page) return NULL;
    struct span *span = span_describe(page, page->start, page->granules);
    span->resident = 0;
    free_spans_insert(span);
    return span;
}

static struct span *find_room(struct span_request request) {
    struct span *span = free_spans_best_fit(&free_spans.warm, request.granules, request.alignment);
    if (request.only_resident) return span && span->resident >= request.granules ? span : NULL;
    if (!span) span = free_spans_best_fit(&free_spans.cold, request.granules, request.alignment);
    return span ? span : add_page(request.granules * GRANULE, request.alignment);
}

/* Where in a free span to cut: at its start, unless only its end is resident. */
static size_t choose_offset(const struct span *span, struct span_request request) {
    uintptr_t start = (uintptr_t)span->start;
    if (request.alignment > GRANULE) return (align_up(start, request.alignment) - start) / GRANULE;
    const uint64_t *resident = span->page->resident;
    size_t first = granule_in_page(span->page, span->start);
    bool at_end = !bitmap_get(resident, first) && bitmap_get(resident, first + span->granules - 1);
    return at_end ? span->granules - request.granules : 0;
}

/* The part of a span just split off that may not be zero. */
static struct region used_part(const struct span *span) {
    const struct page *page = span->page;
    size_t first = granule_in_page(page, span->start), end = first + span->granules;
    first = bitmap_find(page->resident, first, end, true);
    end = bitmap_end_of_set(page->resident, first, end);
    return (struct region){page->start + first * GRANULE, (end - first) * GRANULE};
}

/* Clears the page's bitmaps for granules that have left the tree. */
static struct prefault_plan mark_used(struct page *page, const char *start, size_t granules,
                                      bool zeroed) {
    size_t first = granule_in_page(page, start), end = first + granules;
    size_t fresh = bitmap_find(page->resident, first, end, false);
    size_t fresh_end = bitmap_find(page->resident, fresh, end, true);
    bitmap_clear(page->resident, first, end);
    bitmap_clear(page->aged, first, end);
    note_growth();
    if (fresh == end) return (struct prefault_plan){0};
    return huge_pages_plan(
        page, (struct region){page->start + fresh * GRANULE, (fresh_end - fresh) * GRANULE},
        zeroed);
}

static void zero(struct region used, bool may_purge) {
    uintptr_t start = (uintptr_t)used.start, end = start + used.size;
    if (may_purge && used.size >= ZERO_BY_PURGING) {
        uintptr_t from = align_up(start, os_page_size()), to = align_down(end, os_page_size());
        if (os_purge((void *)from, to - from)) {
            memset((void *)to, 0, end - to);
            end = from;
        }
    }
    memset(used.start, 0, end - start);
}

struct span *span_alloc(struct span_request request) {
    struct region used = {0};
    struct prefault_plan plan = {0};
    os_lock(&tree_lock);
    struct span *span = within_limit(request.granules) ? find_room(request) : NULL;
    if (span) span = free_spans_split(span, choose_offset(span, request), request.granules);
    if (span) {
        ASSERT((uintptr_t)span->start % request.alignment == 0, "a span is aligned as asked");
        if (request.zeroed) used = used_part(span);
        plan = mark_used(span->page, span->start, span->granules, request.zeroed);
    }
    os_unlock(&tree_lock);
    huge_pages_prefault(plan);
    if (used.size) zero(used, !span->page->reserved && options.purge_delay != OPTION_NEVER);
    return span;
}

void span_free(struct span *span) {
    ASSERT(span_use(span) != SPAN_FREE && !address_map_bin(span->start),
           "a span that is freed is in use, and no bin refers to it");
    os_lock(&tree_lock);
    free_spans_merge_in(span);
    /* A game near its limit may count on a free to make room for a mapping of its own. */
    if (span_fills_page(span) && pages.count > 1 && options.purge_delay != OPTION_NEVER &&
        os_address_space_is_scarce())
        purge_whole_page(span);
    os_unlock(&tree_lock);
}

static bool shrink(struct span *span, size_t granules) {
    char *cut = span->start + granules * GRANULE;
    struct span *tail = span_describe(span->page, cut, span->granules - granules);
    if (!tail) return false;
    span->granules = granules;
    address_map_add(span);
    free_spans_merge_in(tail);
    return true;
}

/* Grows a page that holds only this span and perhaps a free `tail`. */
static bool grow_page(struct span *span, struct span *tail, size_t granules) {
    struct page *page = span->page;
    if (tail) {
        free_spans_remove(tail);
    } else {
        tail = span_describe(page, span->start, span->granules);
        if (!tail) return false;
        tail->resident = 0;
    }
    /* As soon as the page has moved, another mapping may take its old addresses. */
    address_map_remove(span);
    address_map_remove(tail);
    size_t size = granules * GRANULE;
    bool with_headroom = !os_address_space_is_scarce() && page_grow(page, size + size / 2);
    bool grown = with_headroom || page_grow(page, size);

    span->start = page->start;
    address_map_add(span);
    tail->start = span_end(span);
    tail->granules = page->granules - span->granules;
    if (tail->granules) {
        address_map_add(tail);
        free_spans_insert(tail);
    } else {
        span_discard(tail);
    }
    return grown;
}

static bool grow(struct span *span, size_t granules, bool may_move, struct prefault_plan *plan) {
    size_t more = granules - span->granules;
    if (!within_limit(more)) return false;
    struct span *next = free_span_after(span);
    size_t room = next ? next->granules : 0;
    if (room < more) {
        bool alone = span->granules + room == span->page->granules && !span->page->reserved;
        if (!may_move || !alone || !grow_page(span, next, granules)) return false;
        next = free_span_after(span);
    }
    char *added = span_end(span);
    free_spans_extend_into(span, next, more);
    *plan = mark_used(span->page, added, more, false);
    return true;
}

bool span_resize(struct span *span, size_t granules, bool may_move) {
    if (granules == span->granules) return true;
    struct prefault_plan plan = {0};
    os_lock(&tree_lock);
    bool done =
        granules < span->granules ? shrink(span, granules) : grow(span, granules, may_move, &plan);
    os_unlock(&tree_lock);
    huge_pages_prefault(plan);
    return done;
}

bool spans_reserve(size_t size) {
    os_lock(&tree_lock);
    struct span *span = add_page(size, GRANULE);
    if (span) {
        struct page *page = span->page;
        page->reserved = true;
        page_use_huge(page, options.huge_pages != HUGE_PAGES_OFF);
        os_prefault(page->start, align_up(size, os_page_size()));
        free_spans_remove(span);
        free_spans_merge_in(span);
    }
    os_unlock(&tree_lock);
    return span;
}
