#include "heap/backend/spans.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "heap/backend/age.h"
#include "heap/backend/huge_pages.h"
#include "heap/backend/page.h"
#include "heap/backend/prefault.h"
#include "heap/backend/purge.h"
#include "os/map.h"

/* A growing block of this size that needs new memory gets a page to itself, and then grows by
 * mremap. */
#define OWN_PAGE (8 * MB)

/* A dirty span is worth extending with new memory if it supplies one part in this many. */
enum { DIRTY_SHARE = 8 };

/* Holes are tolerated up to one part in this many of the most that has been in use. */
enum { HOLE_SHARE = 16 };
#define LEAST_TOLERATED (4 * MB)

/* Counts, which order nothing. A span is counted before it is taken, so that the limit holds. */
static struct {
    _Alignas(CACHE_LINE) _Atomic size_t in_use;
    _Atomic size_t peak;
} bytes;

size_t spans_in_use(void) {
    return LOAD_RELAXED(bytes.in_use);
}

size_t spans_peak(void) {
    return LOAD_RELAXED(bytes.peak);
}

static bool count_in(size_t granules) {
    size_t size = granules * GRANULE, before = spans_in_use();
    if (LIKELY(!options.limit)) {
        ADD_RELAXED(bytes.in_use, size);
        return true;
    }
    while (size <= options.limit - before)
        if (atomic_compare_exchange_weak(&bytes.in_use, &before, before + size)) return true;
    return false;
}

static void count_out(size_t granules) {
    ADD_RELAXED(bytes.in_use, -granules * GRANULE);
}

static void note_peak(void) {
    size_t now = spans_in_use(), peak = spans_peak();
    while (UNLIKELY(now > peak) && !atomic_compare_exchange_weak(&bytes.peak, &peak, now)) continue;
}

/* Unlocks the arena. */
static struct span *reuse_in(struct arena *arena, const struct span_request *request) {
    struct place place = {0};
    if (arena_stock(arena))
        place =
            free_spans_best_fit(&arena->free, SPAN_DIRTY, request->granules, request->alignment);
    struct span *span = place.first && count_in(request->granules)
                            ? free_spans_take(&arena->free, place, request->granules, NULL)
                            : NULL;
    arena_unlock(arena);
    if (span) note_peak();
    return span;
}

static bool may_have_dirty(const struct arena *arena, size_t granules) {
    return LOAD_RELAXED(arena->dirty) / GRANULE >= granules || LOAD_RELAXED(arena->returned);
}

struct span *span_reuse(struct arena *home, const struct span_request *request) {
    struct span *span = NULL;
    if (may_have_dirty(home, request->granules) && arena_lock_briefly(home))
        span = reuse_in(home, request);
    for (struct arena *other = arenas; !span && other < arenas_end(); other++)
        if (other != home && may_have_dirty(other, request->granules) && arena_lock_briefly(other))
            span = reuse_in(other, request);
    return span;
}

/* Prefaulted memory is kept for dense blocks. If others could use it up, each dense one would have
 * more faulted in for them. */
static struct place find_partly_resident(const struct arena *arena,
                                         const struct span_request *request) {
    const struct free_spans *free = &arena->free;
    size_t granules = request->granules, alignment = request->alignment;
    struct place place = {0};
    if (request->dense) place = free_spans_best_fit(free, SPAN_PREFAULTED, granules, alignment);
    if (!place.first)
        place = free_spans_combine(free, SPAN_DIRTY, granules / DIRTY_SHARE, granules, alignment);
    if (!place.first && request->dense)
        place = free_spans_combine(free, SPAN_PREFAULTED, 1, granules, alignment);
    return place;
}

/* A dense block starts a huge OS page if it can, and leaves the holes between those to others. */
static struct place find_clean(const struct arena *arena, const struct span_request *request) {
    struct place place = {0};
    if (request->dense && prefault_uses_huge_pages(arena))
        place = free_spans_best_fit(&arena->free, SPAN_CLEAN,
                                    max_size(request->granules, HUGE_OS_PAGE / GRANULE),
                                    max_size(request->alignment, HUGE_OS_PAGE));
    if (place.first) return place;
    return free_spans_best_fit(&arena->free, SPAN_CLEAN, request->granules, request->alignment);
}

static bool wants_own_page(const struct span_request *request) {
    return request->growing && request->size >= OWN_PAGE;
}

/* Leaves the arena locked only if it finds a place there. */
static struct place find_in(struct arena *arena, const struct span_request *request, bool clean) {
    struct place place = {0};
    if (arena_stock(arena)) {
        place = find_partly_resident(arena, request);
        if (!place.first && clean) place = find_clean(arena, request);
    }
    if (!place.first) arena_unlock(arena);
    return place;
}

/* An arena that is growing needs its memory itself, and a loader would use up what has been
 * prefaulted for a frame. */
static struct place borrow(struct arena *home, const struct span_request *request, bool clean,
                           bool desperate) {
    struct place place = {0};
    for (struct arena *other = arenas; !place.first && other < arenas_end(); other++) {
        if (other == home || !LOAD_RELAXED(other->mapped) || !arena_lock_briefly(other)) continue;
        if (desperate || !prefault_is_in_demand(other))
            place = find_in(other, request, clean);
        else
            arena_unlock(other);
    }
    return place;
}

/* If it finds a place, its arena is left locked. */
static struct place find_anywhere(struct arena *home, const struct span_request *request) {
    bool clean = !wants_own_page(request);
    struct place place = find_in(arena_lock_any(home), request, clean);
    if (!place.first) place = borrow(home, request, clean, false);
    if (place.first) return place;
    ASSERT(!os_in_locked_section(), "no lock is held while the kernel maps");
    struct span *span = page_map(home, request->granules * GRANULE, request->alignment, !clean);
    return span ? (struct place){span, span->start} : borrow(home, request, true, true);
}

/* The limit also bounds what is resident. Without one, a heap that grows while it has many holes
 * that are too short gives up some of those. */
static void note_new_memory(struct arena *arena, const struct contents *contents) {
    note_peak();
    size_t clean = region_size(contents->of[SPAN_CLEAN]);
    age_note_growth(clean);
    size_t resident = spans_in_use() + arenas_dirty();
    size_t tolerated =
        spans_peak() + max_size(spans_peak() / HOLE_SHARE, LEAST_TOLERATED) + options.reserve;
    if (options.limit && resident > options.limit)
        purge_at_least(resident - options.limit);
    else if (resident > tolerated && options.purge_delay != OPTION_NEVER)
        purge_holes(arena, min_size(resident - tolerated,
                                    clean + region_size(contents->of[SPAN_PREFAULTED])));
}

/* Unlocks the span's arena, and prefaults the new part of the span if it is dense. */
static void finish_taking(struct span *span, const struct span_request *request,
                          const struct contents *contents) {
    struct arena *arena = span->page->arena;
    struct span *rest = request->dense ? prefault_note_taken(arena, span, contents) : NULL;
    bool huge = rest || prefault_uses_huge_pages(arena);
    arena_unlock(arena);
    note_new_memory(arena, contents);
    if (request->dense && contents->of[SPAN_CLEAN].start)
        prefault_block(contents->of[SPAN_CLEAN], span->start + request->size, rest, huge);
}

struct span *span_alloc(struct arena *home, const struct span_request *request,
                        struct contents *contents) {
    if (!count_in(request->granules)) return NULL;
    struct place place = find_anywhere(home, request);
    if (!place.first) {
        count_out(request->granules);
        return NULL;
    }
    struct arena *arena = place.first->page->arena;
    struct span *span = free_spans_take(&arena->free, place, request->granules, contents);
    ASSERT((uintptr_t)span->start % request->alignment == 0, "a span is aligned as asked");
    finish_taking(span, request, contents);
    return span;
}

static bool give_back(struct span *span) {
    ASSERT(span_use(span) > SPAN_BUSY, "a span that is freed is in use");
    count_out(span->granules);
    return arena_return(span, SPAN_DIRTY, age_stamp_now());
}

void span_free(struct span *span) {
    give_back(span);
}

/* A game near its limit may count on a free to make room for a mapping of its own. */
void span_free_block(struct span *span) {
    struct arena *arena = span->page->arena;
    size_t size = span_size(span);
    if (UNLIKELY(give_back(span)) && options.purge_delay != OPTION_NEVER &&
        arenas_mapped() > max_size(size, options.min_page_size))
        pages_unmap_free(arena, false);
}

bool span_shrink(struct span *span, size_t granules) {
    struct arena *arena = span->page->arena;
    struct span *tail = NULL;
    if (!arena_lock_briefly(arena)) return false;
    if (arena_stock(arena)) {
        struct region cut = {span->start + granules * GRANULE, span_end(span)};
        address_map_remove(span);
        span->granules = granules;
        address_map_add(span);
        tail = span_describe(&arena->free, span->page, cut);
    }
    arena_unlock(arena);
    if (tail) give_back(tail);
    return tail;
}

static size_t with_headroom(size_t granules, bool scarce) {
    return options.limit || scarce ? granules : granules + granules / 2;
}

size_t span_with_headroom(size_t granules) {
    return with_headroom(granules, granules >= OWN_PAGE / GRANULE && os_address_space_is_scarce());
}

static bool is_alone_in_page(const struct span *span) {
    const struct page *page = span->page;
    return span->start == page->start && !page->reserved &&
           span->granules + page->free_granules == page->granules;
}

/* Returns how many granules the span can have now, or 0. The arena is left locked and stocked. */
static size_t make_room(struct span *span, size_t granules, bool may_move) {
    struct arena *arena = span->page->arena;
    size_t more = granules - span->granules;
    if (!arena_stock(arena)) return 0;
    if (free_granules_after(span, more) >= more) return granules;
    if (!may_move || !is_alone_in_page(span) || granules <= span->page->granules) return 0;

    size_t roomy = with_headroom(granules, span->page->scarce);
    if (!page_grow(span, roomy * GRANULE)) {
        if (roomy == granules || !arena_stock(arena) || !is_alone_in_page(span) ||
            !page_grow(span, granules * GRANULE))
            return 0;
        roomy = granules;
    }
    more = roomy - span->granules;
    return arena_stock(arena) && free_granules_after(span, more) >= more ? roomy : 0;
}

bool span_grow(struct span *span, const struct span_request *request, bool may_move,
               struct contents *contents) {
    struct arena *arena = span->page->arena;
    size_t counted = request->granules - span->granules;
    if (!count_in(counted)) return false;
    bool locked = arena_lock_briefly(arena);
    size_t granules = locked ? make_room(span, request->granules, may_move) : 0;
    if (!granules) {
        if (locked) arena_unlock(arena);
        count_out(counted);
        return false;
    }
    if (granules > request->granules) count_in(granules - request->granules);
    struct span *added =
        free_spans_take(&arena->free, (struct place){free_span_after(span), span_end(span)},
                        granules - span->granules, contents);
    address_map_remove(added);
    address_map_remove(span);
    descriptor_discard(&arena->free, added);
    span->granules = granules;
    address_map_add(span);
    finish_taking(span, request, contents);
    return true;
}

bool spans_reserve(size_t size) {
    struct span *span = page_map(arenas, size, GRANULE, true);
    if (!span) return false;
    struct page *page = span->page;
    page->reserved = true;
    span = arena_take_busy(page->arena, (struct place){span, span->start}, span->granules);
    arena_unlock(page->arena);
    if (options.huge_pages != HUGE_PAGES_OFF)
        huge_pages_turn_on(region_inner(span_region(span), HUGE_OS_PAGE));
    os_prefault(span->start, align_up(size, os_page_size()));
    arena_return(span, SPAN_DIRTY, STAMP_KEPT);
    return true;
}
