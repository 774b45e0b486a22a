#include "heap/backend/prefault.h"

#include "config/options.h"
#include "heap/backend/huge_pages.h"
#include "heap/backend/page.h"
#include "os/map.h"
#include "os/threads/background_thread.h"

/* The background thread keeps 1 / AHEAD_SHARE of a growing arena's size prefaulted, up to
 * MOST_AHEAD. When growth stops, that memory is wasted for a purge_delay. With much less, a frame
 * that streams in a few textures would run out. */
enum { AHEAD_SHARE = 8 };
#define MOST_AHEAD (8 * MB)

bool prefault_is_small_part(const struct arena *arena) {
    return arena->free.granules[SPAN_PREFAULTED] * GRANULE <= arena_in_use(arena) / AHEAD_SHARE;
}

static bool is_running_low(const struct arena *arena) {
    size_t ready = arena->free.granules[SPAN_PREFAULTED] * GRANULE;
    size_t wanted = min_size(arena_in_use(arena) / AHEAD_SHARE, MOST_AHEAD);
    return !options.limit && ready + HUGE_OS_PAGE <= wanted;
}

void prefault_note_taken(struct arena *arena) {
    if (!LOAD_RELAXED(arena->wants_prefault) && is_running_low(arena))
        STORE_RELAXED(arena->wants_prefault, true);
}

struct span *prefault_take_rest(struct arena *arena, const struct span *span, struct region clean) {
    if (clean.end != span_end(span) || options.limit) return NULL;
    struct region rest = {clean.end, (char *)align_up((uintptr_t)clean.end, HUGE_OS_PAGE)};
    struct span *next = free_span_after(span);
    if (!region_size(rest) || rest.end - HUGE_OS_PAGE < clean.start || !next ||
        span_use(next) != SPAN_CLEAN || span_end(next) < rest.end)
        return NULL;
    return arena_take_busy(arena, (struct place){next, rest.start}, region_size(rest) / GRANULE);
}

bool prefault_block(struct region clean, struct span *rest, size_t most) {
    bool stalled = false;
    ASSERT(!os_in_locked_section(), "no lock is held while the kernel faults memory in");
    if (rest) clean.end = span_end(rest);
    struct region whole = region_inner(clean, HUGE_OS_PAGE);
    if (options.huge_pages == HUGE_PAGES_ON) {
        huge_pages_allow(whole);
    } else if (region_size(whole)) {
        whole.end = whole.start + align_up(min_size(region_size(whole), most), HUGE_OS_PAGE);
        whole.end = huge_pages_fault_in_while_quick(whole, &stalled);
    }
    if (rest) arena_return(rest, whole.end == clean.end ? SPAN_PREFAULTED : SPAN_CLEAN, false);
    return stalled;
}

void prefault_small(struct region clean) {
    if (region_size(clean) && !background_is_running())
        os_populate(clean.start, min_size(region_size(clean), HUGE_OS_PAGE));
}

/* Where to prefault next: right after the longest prefaulted span if possible, so that long blocks
 * fit in that span. */
static struct place find_place_ahead(const struct arena *arena) {
    struct span *longest = free_spans_longest(&arena->free, SPAN_PREFAULTED);
    struct span *next = longest ? free_span_after(longest) : NULL;
    if (next && span_use(next) == SPAN_CLEAN) return (struct place){next, next->start};
    return free_spans_best_fit(&arena->free, SPAN_CLEAN, HUGE_OS_PAGE / GRANULE, HUGE_OS_PAGE);
}

static struct span *take_next_piece(struct arena *arena) {
    if (!arena_lock_briefly(arena)) return NULL;
    bool is_wanted = arena_stock(arena) && is_running_low(arena);
    struct place place = is_wanted ? find_place_ahead(arena) : (struct place){0};
    if (!place.first) {
        STORE_RELAXED(arena->wants_prefault, false);
        arena_unlock(arena);
        if (!is_wanted || os_address_space_is_scarce()) return NULL;
        if (!(place.first = page_map(arena, HUGE_OS_PAGE, GRANULE, false))) return NULL;
        place.start = place.first->start;
        arena = place.first->page->arena;
    }
    size_t size = min_size(HUGE_OS_PAGE - (uintptr_t)place.start % HUGE_OS_PAGE,
                           span_end(place.first) - place.start);
    struct span *piece = arena_take_busy(arena, place, size / GRANULE);
    arena_unlock(arena);
    return piece;
}

bool prefault_ahead(struct arena *arena) {
    struct span *piece = take_next_piece(arena);
    if (!piece) return false;
    huge_pages_fault_in(span_region(piece));
    arena_return(piece, SPAN_PREFAULTED, false);
    return true;
}
