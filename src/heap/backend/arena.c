#include "heap/backend/arena.h"

#include "heap/backend/address_map.h"
#include "heap/backend/age.h"
#include "os/clock.h"
#include "os/private_map.h"
#include "os/thread.h"

/* The most descriptors that one change can need: for a page, the span that is cut from it, a busy
 * span beside that span, and the free remainders. */
enum { DESCRIPTORS_PER_CHANGE = 8 };

/* Each home arena has a page and keeps its own free memory. So more homes cost memory, and fewer
 * make threads share locks. The other arenas serve threads that find their home locked. */
enum { HOMES_PER_PROCESSOR = 2 };

/* arenas_retire does nothing if it would leave fewer arenas than this for all threads to share. */
enum { FEWEST_HOMES = 8 };

/* A donor is an arena that lends dirty memory to threads of other arenas, which saves page faults
 * when work moves between threads. An arena is a donor if its dirty memory is over half of what it
 * has in use, or over ALWAYS_SPARE.
 *
 * With a lower bound, other threads would take memory that a steady churn needs, and would share
 * the arena's lock from then on. With a higher bound, more memory lies idle while other arenas
 * grow. */
#define ALWAYS_SPARE (16 * MB)

struct arena_totals arena_totals;
_Alignas(CACHE_LINE) _Atomic uint64_t arena_donors;

struct arena arenas[ARENAS_MAX];
READ_MOSTLY _Atomic unsigned arenas_retired;
READ_MOSTLY struct os_gate heap_gate;

/* The highest index of an arena in use. It is raised before that arena is first locked, so whoever
 * takes the arena's lock next sees the new value. */
static _Atomic unsigned highest_used;

struct arena *arenas_end(void) {
    return &arenas[LOAD_RELAXED(highest_used) + 1];
}

static struct arena *start_using(unsigned index) {
    RAISE_TO(highest_used, index);
    return &arenas[index];
}

void arena_count_mapped(struct arena *arena, ptrdiff_t bytes) {
    arena->mapped += (size_t)bytes;
    ADD_RELAXED(arena_totals.mapped, (size_t)bytes);
}

struct arena *arena_next_home(void) {
    static _Atomic unsigned given; /* orders nothing */
    unsigned turn = ADD_RELAXED(given, 1);
    unsigned first = LOAD_RELAXED(arenas_retired);
    if (!turn) return start_using(first);
    return start_using(
        first + turn % min_size(HOMES_PER_PROCESSOR * os_processor_count(), ARENAS_MAX - first));
}

void arenas_retire(void) {
    unsigned used = LOAD_RELAXED(highest_used) + 1;
    if (used + FEWEST_HOMES <= ARENAS_MAX) STORE_RELAXED(arenas_retired, used);
}

void arena_note_freed(struct arena *arena, struct region region) {
    age_set(region, age_stamp_now());
    if (!LOAD_RELAXED(arena->purge_due)) STORE_RELAXED(arena->purge_due, true);
}

static void add(struct arena *arena, struct span *span) {
    ASSERT(os_is_locked(&arena->lock) && span->page->arena == arena, "the span's arena is locked");
    arena->busy_spans -= span->was == SPAN_BUSY;
    if (UNLIKELY(span->is_kept)) {
        age_set(span_region(span), STAMP_KEPT);
        arena->has_kept = true;
    } else if (span->returns_as != SPAN_CLEAN) {
        arena_note_freed(arena, span_region(span));
    }
    if (span->was == SPAN_SLAB)
        free_spans_add_slab(&arena->free, span);
    else
        free_spans_add(&arena->free, span, span->returns_as);
}

static NOINLINE void add_returned(struct arena *arena) {
    struct span *span = atomic_exchange_explicit(&arena->returned, NULL, memory_order_acquire);
    for (struct span *next; span; span = next) {
        next = span->next_returned;
        add(arena, span);
    }
}

static void catch_up(struct arena *arena) {
    if (UNLIKELY(LOAD_RELAXED(arena->returned))) add_returned(arena);
}

bool arena_try_lock(struct arena *arena, bool patient) {
    if (UNLIKELY(!os_lock_with_patience(&arena->lock, patient))) return false;
    catch_up(arena);
    return true;
}

void arena_unlock(struct arena *arena) {
    size_t footprint = arena->mapped - arena->free.granules[SPAN_CLEAN] * GRANULE;
    if (footprint != arena->footprint) {
        ADD_RELAXED(arena_totals.footprint, footprint - arena->footprint);
        arena->footprint = footprint;
    }
    size_t dirty = arena->free.granules[SPAN_DIRTY] * GRANULE;
    bool is_donor = dirty > min_size(arena_in_use(arena) / 2, ALWAYS_SPARE);
    if (is_donor != arena->is_donor) {
        arena->is_donor = is_donor;
        atomic_fetch_xor_explicit(&arena_donors, 1ULL << (arena - arenas), memory_order_relaxed);
    }
    os_unlock(&arena->lock);
}

/* Outside a pause, the loop finds every arena locked only if ARENAS_MAX threads each hold one. */
struct arena *arena_lock_any(struct arena *home) {
    while (UNLIKELY(!arena_lock_briefly(home))) {
        /* A thread that holds a lock must not wait at the gate: the pause needs that lock. */
        if (!os_in_locked_section() && os_wait_at_gate(&heap_gate)) continue;
        unsigned first = arena_is_retired(home) ? 0 : LOAD_RELAXED(arenas_retired);
        for (unsigned step = 0; step < ARENAS_MAX; step++) {
            struct arena *other = start_using((first + step) % ARENAS_MAX);
            if (arena_lock_briefly(other)) return other;
        }
        os_yield();
    }
    return home;
}

static void *alloc_metadata(struct arena *arena, size_t size) {
    arena->metadata.mapper = &os_private_mapper;
    return pool_alloc(&arena->metadata, size, CACHE_LINE);
}

bool arena_stock(struct arena *arena) {
    while (UNLIKELY(arena->free.spare_count < arena->free.promised + DESCRIPTORS_PER_CHANGE)) {
        void *descriptor = alloc_metadata(arena, sizeof(struct span));
        if (!descriptor) return false;
        descriptor_discard(&arena->free, descriptor);
    }
    return true;
}

void *arena_metadata(struct arena *home, size_t size) {
    struct arena *arena = arena_lock_any(home);
    void *piece = alloc_metadata(arena, size);
    arena_unlock(arena);
    return piece;
}

struct span *arena_take_busy(struct arena *arena, struct place place, size_t granules) {
    ASSERT(os_is_locked(&arena->lock), "the span's arena is locked");
    struct span *span = free_spans_take(&arena->free, place, granules, NULL);
    span_set_use(span, SPAN_BUSY);
    arena->busy_spans++;
    return span;
}

static void push_returned(struct arena *arena, struct span *span) {
    struct span *first = LOAD_RELAXED(arena->returned);
    do span->next_returned = first;
    while (!atomic_compare_exchange_weak_explicit(&arena->returned, &first, span,
                                                  memory_order_release, memory_order_relaxed));
    STORE_RELAXED(arena->purge_due, true); /* so a pass will lock the arena if no thread does */
}

bool arena_return(struct span *span, enum span_use kind, bool is_kept) {
    struct page *page = span->page;
    struct arena *arena = page->arena;
    span->was = span_use(span);
    span->returns_as = kind;
    span->is_kept = is_kept;
    span_set_use(span, SPAN_BUSY);
    if (UNLIKELY(!arena_lock_briefly(arena))) {
        push_returned(arena, span);
        return false;
    }
    add(arena, span);
    bool emptied = page->free_granules == page->granules && page->scarce;
    arena_unlock(arena);
    return emptied;
}

static void unlock_first(unsigned count) {
    while (count) arena_unlock(&arenas[--count]);
}

bool arenas_lock_all(uint64_t deadline_ns) {
    for (unsigned index = 0; index < ARENAS_MAX; index++) {
        if (!os_lock_by(&arenas[index].lock, deadline_ns)) {
            unlock_first(index);
            return false;
        }
        catch_up(&arenas[index]);
    }
    return true;
}

void arenas_unlock_all(void) {
    unlock_first(ARENAS_MAX);
}

static void recover_busy_spans(struct arena *arena, const struct page *page) {
    for (char *at = page->start; at < page_end(page);
         at = span_piece_end(span_containing(at), at)) {
        struct span *span = address_map_span(at);
        if (span_use(span) != SPAN_BUSY) continue;
        arena_note_freed(arena, span_region(span));
        free_spans_add(&arena->free, span, SPAN_DIRTY);
    }
}

void arenas_after_fork(void) {
    STORE_RELAXED(heap_gate.waiting, 0);
    EACH_ARENA(arena) {
        catch_up(arena);
        struct tree_node *node = arena->busy_spans ? tree_ceiling(&arena->pages, 0, 0) : NULL;
        for (; node; node = tree_next(node))
            recover_busy_spans(arena, CONTAINER_OF(node, struct page, node));
        arena->busy_spans = 0;
        STORE_RELAXED(arena->purge_due, true); /* the fork may have interrupted a pass */
    }
}
