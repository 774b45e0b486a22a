#include "heap/backend/prefault.h"

#include "config/options.h"
#include "heap/backend/age.h"
#include "heap/backend/huge_pages.h"
#include "heap/backend/page.h"
#include "os/clock.h"
#include "os/map.h"

/* An arena that has not grown by this much gets no huge pages, and nothing ahead of need. */
#define LEAST_GROWTH (4 * MB)

/* Without huge pages, the most of one block that is faulted in, and by a single call. During the
 * call no thread can change a mapping, and one that tries holds up the rest. */
#define LONGEST_POPULATED (8 * MB)
#define LONGEST_CALL (256 * KB)

/* The background thread keeps about as much ready as was taken in the last DEMAND_MS. Longer blocks
 * than LONGEST_AHEAD would use it all up at once, and do not count. */
#define LONGEST_AHEAD (4 * MB)
#define LEAST_AHEAD (2 * HUGE_OS_PAGE)
#define MOST_AHEAD (16 * MB)
enum { DEMAND_MS = 64 };

bool prefault_uses_huge_pages(const struct arena *arena) {
    return options.huge_pages == HUGE_PAGES_ON ||
           (arena->dense_growth >= LEAST_GROWTH && huge_pages_are_wanted());
}

/* It halves in each DEMAND_MS. */
static size_t demand_now(const struct arena *arena, uint64_t now_ms) {
    uint64_t halvings = (now_ms - arena->demand_ms) / DEMAND_MS;
    return halvings < 32 ? arena->demand >> halvings : 0;
}

static size_t bytes_of(const struct arena *arena, enum span_use kind) {
    return arena->free.granules[kind] * GRANULE;
}

static size_t bytes_in_use(const struct arena *arena) {
    return LOAD_RELAXED(arena->mapped) - bytes_of(arena, SPAN_CLEAN) -
           bytes_of(arena, SPAN_PREFAULTED) - bytes_of(arena, SPAN_DIRTY);
}

bool prefault_is_in_demand(const struct arena *arena) {
    return demand_now(arena, os_coarse_now_ms()) >= GRANULE &&
           bytes_of(arena, SPAN_PREFAULTED) <= bytes_in_use(arena);
}

bool prefault_is_spared_by_trims(const struct arena *arena) {
    return prefault_is_in_demand(arena) && bytes_in_use(arena) >= 4 * MOST_AHEAD;
}

static bool is_running_low(const struct arena *arena, uint64_t now_ms) {
    size_t demand = demand_now(arena, now_ms);
    if (options.limit || arena->dense_growth < LEAST_GROWTH || demand < GRANULE) return false;
    size_t wanted = min_size(min_size(demand, bytes_in_use(arena) / 8), MOST_AHEAD);
    return bytes_of(arena, SPAN_PREFAULTED) + HUGE_OS_PAGE <= max_size(wanted, LEAST_AHEAD);
}

static void note_demand(struct arena *arena, size_t size) {
    uint64_t now = os_coarse_now_ms();
    arena->demand = demand_now(arena, now) + (size <= LONGEST_AHEAD ? size : 0);
    arena->demand_ms = now - (now - arena->demand_ms) % DEMAND_MS;
    arena->dense_growth = min_size(arena->dense_growth + size, LEAST_GROWTH);
    if (is_running_low(arena, now)) STORE_RELAXED(arena->wants_prefault, true);
}

struct span *prefault_note_taken(struct arena *arena, const struct span *span,
                                 const struct contents *contents) {
    struct region clean = contents->of[SPAN_CLEAN];
    note_demand(arena, region_size(clean) + region_size(contents->of[SPAN_PREFAULTED]));
    if (clean.end != span_end(span) || options.limit || !prefault_uses_huge_pages(arena))
        return NULL;
    struct region rest = {clean.end, (char *)align_up((uintptr_t)clean.end, HUGE_OS_PAGE)};
    struct span *next = free_span_after(span);
    if (!region_size(rest) || rest.end - HUGE_OS_PAGE < clean.start || !next ||
        span_use(next) != SPAN_CLEAN || span_end(next) < rest.end)
        return NULL;
    return arena_take_busy(arena, (struct place){next, rest.start}, region_size(rest) / GRANULE);
}

static void populate(struct region region) {
    size_t size = min_size(region_size(region), LONGEST_POPULATED);
    for (size_t done = 0; done < size; done += LONGEST_CALL)
        os_populate(region.start + done, min_size(size - done, LONGEST_CALL));
    huge_pages_note_small(region_size(region));
}

/* Returns how far huge pages now reach. Both ends are faulted in at once, which tells whether huge
 * faults are quick, and lets density.c put its probes there. */
static char *use_huge_pages(struct region whole, const char *used_end) {
    huge_pages_turn_on(whole);
    char *second = whole.start + HUGE_OS_PAGE;
    if (!huge_pages_fault_in(whole.start)) {
        if (second < whole.end) huge_pages_turn_off((struct region){second, whole.end});
        return second;
    }
    char *last =
        (char *)align_down(min_size((uintptr_t)used_end, (uintptr_t)whole.end) - 1, HUGE_OS_PAGE);
    if (last >= second) huge_pages_fault_in(last);
    return whole.end;
}

void prefault_block(struct region clean, const char *used_end, struct span *rest, bool huge) {
    ASSERT(!os_in_locked_section(), "no lock is held while the kernel prefaults");
    struct region used = region_overlap(clean, (struct region){clean.start, (char *)used_end});
    if (rest) clean.end = span_end(rest);
    struct region whole = region_inner(clean, HUGE_OS_PAGE);
    if (huge && region_size(whole) && whole.start < used.end) {
        populate((struct region){used.start, whole.start});
        used.start = use_huge_pages(whole, rest ? clean.end : used.end);
    }
    populate(used);
    if (rest)
        arena_return(rest, used.start == clean.end ? SPAN_PREFAULTED : SPAN_CLEAN, age_stamp_now());
}

/* Where the prefaulted memory goes on: after its longest span, so that long blocks fit in it. */
static struct place find_place_ahead(const struct arena *arena) {
    struct span *longest = free_spans_longest(&arena->free, SPAN_PREFAULTED);
    struct span *next = longest ? free_span_after(longest) : NULL;
    if (next && span_use(next) == SPAN_CLEAN) return (struct place){next, next->start};
    return free_spans_best_fit(&arena->free, SPAN_CLEAN, HUGE_OS_PAGE / GRANULE, HUGE_OS_PAGE);
}

static struct span *take_next_piece(struct arena *arena) {
    if (!arena_lock_briefly(arena)) return NULL;
    if (!arena_stock(arena) || !is_running_low(arena, os_coarse_now_ms())) {
        STORE_RELAXED(arena->wants_prefault, false);
        arena_unlock(arena);
        return NULL;
    }
    struct place place = find_place_ahead(arena);
    if (!place.first) {
        STORE_RELAXED(arena->wants_prefault, false);
        arena_unlock(arena);
        if (os_address_space_is_scarce()) return NULL;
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
    if (span_size(piece) == HUGE_OS_PAGE && huge_pages_are_wanted()) {
        use_huge_pages(span_region(piece), span_end(piece));
    } else {
        for (char *at = piece->start; at < span_end(piece); at += LONGEST_CALL)
            os_prefault(at, min_size(span_end(piece) - at, LONGEST_CALL));
        huge_pages_note_small(span_size(piece));
    }
    arena_return(piece, SPAN_PREFAULTED, age_stamp_now());
    return true;
}
