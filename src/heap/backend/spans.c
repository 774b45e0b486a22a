#include "heap/backend/spans.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "heap/backend/huge_pages.h"
#include "heap/backend/page.h"
#include "heap/backend/prefault.h"
#include "heap/backend/purge.h"
#include "os/map.h"

/* A dirty span is joined with new memory if it supplies at least 1 / DIRTY_SHARE of a request. That
 * saves page faults when block sizes rise. */
enum { DIRTY_SHARE = 8 };

size_t spans_in_use(void) {
    return LOAD_RELAXED(arena_totals.in_use);
}

size_t spans_peak(void) {
    return LOAD_RELAXED(arena_totals.peak);
}

size_t spans_free_resident(void) {
    size_t footprint = arenas_footprint();
    return footprint - min_size(footprint, spans_in_use());
}

/* A span is counted before it is taken, so that the option `limit` holds. */
static bool count_in(size_t granules) {
    size_t size = granules * GRANULE;
    if (LIKELY(!options.limit)) {
        ADD_RELAXED(arena_totals.in_use, size);
        return true;
    }
    size_t before = spans_in_use();
    while (size <= options.limit - before)
        if (atomic_compare_exchange_weak(&arena_totals.in_use, &before, before + size)) return true;
    return false;
}

static void count_out(size_t granules) {
    ADD_RELAXED(arena_totals.in_use, -granules * GRANULE);
}

static void note_peak(void) {
    RAISE_TO(arena_totals.peak, spans_in_use());
}

/* Takes the best fit among the free spans of one kind in a locked arena. Slabs use up the short
 * dirty spans first, which leaves the long ones for large blocks. */
static struct span *take_best_fit(struct arena *arena, enum span_use kind,
                                  const struct span_request *request, struct contents *contents) {
    size_t least = kind == SPAN_DIRTY && request->least ? request->least : request->granules;
    struct place place = {0};
    if (arena_stock(arena))
        place = free_spans_best_fit(&arena->free, kind, least, request->alignment);
    size_t granules = place.first ? min_size(request->granules, place.first->granules) : 0;
    if (!granules || !count_in(granules)) return NULL;
    note_peak();
    return free_spans_take(&arena->free, place, granules, contents);
}

static struct span *reuse_in(struct arena *arena, const struct span_request *request) {
    if (!arena_lock_briefly(arena)) return NULL;
    struct span *span = take_best_fit(arena, SPAN_DIRTY, request, NULL);
    arena_unlock(arena);
    return span;
}

struct span *span_reuse(struct arena *home, const struct span_request *request) {
    struct span *span = reuse_in(home, request);
    if (LIKELY(span)) return span;
    for (uint64_t donors = LOAD_RELAXED(arena_donors); donors && !span; donors &= donors - 1) {
        struct arena *donor = &arenas[__builtin_ctzll(donors)];
        if (donor != home && (arena_is_retired(home) || !arena_is_retired(donor)))
            span = reuse_in(donor, request);
    }
    return span;
}

struct span *span_take_prefaulted(struct arena *home, const struct span_request *request,
                                  struct contents *contents) {
    if (!arena_lock_briefly(home)) return NULL;
    struct span *span = take_best_fit(home, SPAN_PREFAULTED, request, contents);
    if (!request->in_bulk) prefault_note_taken(home);
    arena_unlock(home);
    return span;
}

/* Only a dense request may join prefaulted memory. If sparse blocks could use that memory up, each
 * dense block would cause more to be faulted in on their behalf. */
static struct place find_partly_resident(const struct free_spans *free,
                                         const struct span_request *request) {
    size_t granules = request->granules, alignment = request->alignment;
    struct place place =
        free_spans_combine(free, SPAN_DIRTY, granules / DIRTY_SHARE, granules, alignment);
    if (place.first || !request->dense) return place;
    return free_spans_combine(free, SPAN_PREFAULTED, 1, granules, alignment);
}

/* A block that is to get huge OS pages starts on a huge OS page's boundary if it can, and leaves
 * the gap before it to other blocks. */
static struct place find_clean(const struct free_spans *free, const struct span_request *request) {
    struct place place = {0};
    if (request->huge)
        place = free_spans_best_fit(free, SPAN_CLEAN,
                                    max_size(request->granules, HUGE_OS_PAGE / GRANULE),
                                    max_size(request->alignment, HUGE_OS_PAGE));
    if (place.first) return place;
    return free_spans_best_fit(free, SPAN_CLEAN, request->granules, request->alignment);
}

/* Leaves the arena locked only if it finds a place there. */
static struct place find_in(struct arena *arena, const struct span_request *request, bool clean) {
    struct place place = {0};
    if (arena_stock(arena)) {
        place = find_partly_resident(&arena->free, request);
        if (!place.first && clean) place = find_clean(&arena->free, request);
    }
    if (!place.first) arena_unlock(arena);
    return place;
}

static struct place borrow(const struct span_request *request, bool clean) {
    struct place place = {0};
    for (struct arena *other = arenas; !place.first && other < arenas_end(); other++)
        if (arena_lock_briefly(other)) place = find_in(other, request, clean);
    return place;
}

/* If this finds a place, it leaves the place's arena locked. A growing block of at least HUGE_BLOCK
 * that needs new memory gets a page to itself, so that it can later grow by mremap. */
static struct place find_anywhere(struct arena *home, const struct span_request *request) {
    bool own_page = request->growing && request->size >= HUGE_BLOCK;
    struct place place = find_in(arena_lock_any(home), request, !own_page);
    if (!place.first && os_address_space_is_scarce()) place = borrow(request, !own_page);
    if (place.first) return place;
    ASSERT(!os_in_locked_section(), "no lock is held while the kernel maps");
    struct span *span = page_map(home, request->granules * GRANULE, request->alignment, own_page);
    if (!span) return borrow(request, true);
    /* If that extended a page, the new memory may now join some that is resident. */
    if (!own_page) place = find_partly_resident(&span->page->arena->free, request);
    return place.first ? place : place_in(span, request->granules, request->alignment);
}

/* Enforces the limit on free resident memory, after the heap has taken `taken` bytes of clean
 * memory. The footprint may pass the peak in use by spans_tolerance. Beyond that, the thread purges
 * at most as much as it took, which costs it a fraction of the page faults that follow. The option
 * `limit` is stricter: all of the excess over it is purged. */
static void purge_excess(struct arena *arena, size_t taken) {
    size_t footprint = arenas_footprint(), peak = spans_peak();
    size_t most = peak + spans_tolerance(peak) + options.reserve;
    if (options.limit && footprint > options.limit)
        purge_at_least(arena, footprint - options.limit);
    else if (taken && footprint > most && options.purge_delay != OPTION_NEVER)
        purge_at_least(arena, min_size(footprint - most, taken));
}

/* Unlocks the span's arena, and faults in the new part of the span if the request says so. */
static void finish_taking(struct span *span, const struct span_request *request,
                          struct contents *contents) {
    struct arena *arena = span->page->arena;
    struct region clean = contents->of[SPAN_CLEAN];
    bool is_huge = request->huge && clean.start;
    struct span *rest = is_huge ? prefault_take_rest(arena, span, clean) : NULL;
    if (request->dense && !request->in_bulk && (clean.start || contents->of[SPAN_PREFAULTED].start))
        prefault_note_taken(arena);
    arena_unlock(arena);
    note_peak();
    purge_excess(arena, region_size(clean));
    if (is_huge)
        contents->huge_faults =
            prefault_block(clean, rest, request->huge) ? HUGE_FAULTS_SLOW : HUGE_FAULTS_QUICK;
    else if (request->dense)
        prefault_small(
            region_overlap(clean, (struct region){span->start, span->start + request->size}));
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
    count_out(span_use(span) == SPAN_SLAB ? count_ones(slab_present(span)) : span->granules);
    return arena_return(span, SPAN_DIRTY, false);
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
        pages_unmap_free(arena, false, false);
}

bool span_cut_hole(struct span *slab, struct region hole) {
    struct arena *arena = slab->page->arena;
    if (!arena_lock_briefly(arena)) return false;
    bool is_stocked = arena_stock(arena);
    if (is_stocked) {
        count_out(region_size(hole) / GRANULE);
        arena_note_freed(arena, hole);
        free_spans_add_hole(&arena->free, slab, hole);
    }
    arena_unlock(arena);
    return is_stocked;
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
    return with_headroom(granules,
                         granules >= HUGE_BLOCK / GRANULE && os_address_space_is_scarce());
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
    size_t after = free_granules_after(span, more);
    if (after < more && span_end(span) + after * GRANULE == LOAD_RELAXED(arena->frontier)) {
        if (page_extend(arena, (more - after) * GRANULE) && !arena_stock(arena)) return 0;
        after = free_granules_after(span, more);
    }
    if (after >= more) return granules;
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
    size += GRANULE; /* so that one block of the whole size fits, with its colour */
    struct span *span = page_map(arenas, size, GRANULE, true);
    if (!span) return false;
    struct page *page = span->page;
    page->reserved = true;
    span = arena_take_busy(page->arena, (struct place){span, span->start}, span->granules);
    arena_unlock(page->arena);
    huge_pages_fault_in((struct region){span->start, span->start + size});
    arena_return(span, SPAN_DIRTY, false);
    return true;
}
