/* Arenas. Each has its own pages, trees of free spans and metadata, and a lock that guards them.
 * Memory is purged and faulted in with that lock released.
 *
 * No call to the heap waits for the lock. A thread that finds its home arena locked takes memory
 * from another arena. A span that is freed to a locked arena waits on the list `returned`, for the
 * lock's next holder. */
#pragma once

#include "heap/backend/free_spans.h"
#include "os/threads/pause.h"

enum { ARENAS_MAX = 64 };

struct arena {
    _Alignas(CACHE_LINE) struct os_lock lock;
    bool is_donor; /* its bit in arena_donors */
    bool has_kept; /* the kernel has refused to purge some of its memory */
    struct free_spans free;
    struct tree pages;
    size_t page_count;
    size_t busy_spans; /* taken by arena_take_busy, and not yet in a tree again */

    /* Descriptors, bins and thread heaps lie outside the pages, so that purged memory stays
     * untouched and an overrun cannot reach them. They are never unmapped. */
    struct pool metadata;

    /* Spans that are waiting to enter the trees, linked by next_returned. Pushes release, and pair
     * with the acquire that takes them all. */
    struct span *_Atomic returned;

    size_t mapped;    /* bytes in its pages */
    size_t footprint; /* what it has added to arena_totals.footprint */

    /* Hints that are read without the lock. They are relaxed, and have a cache line of their own
     * that is seldom written. */
    _Alignas(CACHE_LINE) char *_Atomic frontier; /* where it maps next; see page.c */
    _Atomic bool purge_due;      /* it may have resident free memory that is yet to be purged */
    _Atomic bool wants_prefault; /* the background thread should call prefault_ahead */
};

extern HIDDEN struct arena arenas[ARENAS_MAX];

/* The gate is closed while a pause is taking or holding the heap's locks. */
extern HIDDEN struct os_gate heap_gate;

/* Just past the last arena that may have been used. */
struct arena *arenas_end(void);
#define EACH_ARENA(arena) for (struct arena * (arena) = arenas; (arena) < arenas_end(); (arena)++)

/* The next arena in use, wrapping round to the first. */
static inline struct arena *arena_after(struct arena *arena) {
    return arena + 1 < arenas_end() ? arena + 1 : arenas;
}

/* Bytes in all arenas. They share a cache line because growth changes them together. Relaxed: they
 * order nothing. */
struct arena_totals {
    _Alignas(CACHE_LINE) _Atomic size_t mapped;
    _Atomic size_t footprint; /* mapped and not clean, which is the most that can be resident */
    _Atomic size_t in_use;    /* in slabs, large blocks and span caches; kept by spans.c */
    _Atomic size_t peak;      /* the most that in_use has been; kept by spans.c */
};
extern HIDDEN struct arena_totals arena_totals;

/* A bit for each arena that has dirty memory to spare for others. Relaxed: it is a hint. */
extern HIDDEN _Atomic uint64_t arena_donors;
_Static_assert(ARENAS_MAX <= 64, "one bit for each arena");

static inline size_t arenas_mapped(void) {
    return LOAD_RELAXED(arena_totals.mapped);
}

static inline size_t arenas_footprint(void) {
    return LOAD_RELAXED(arena_totals.footprint);
}

/* The bytes of a locked arena that are in no tree. */
static inline size_t arena_in_use(const struct arena *arena) {
    const size_t *free = arena->free.granules;
    return arena->mapped - (free[SPAN_CLEAN] + free[SPAN_PREFAULTED] + free[SPAN_DIRTY]) * GRANULE;
}

/* Counts bytes that the pages of a locked arena have gained or lost. */
void arena_count_mapped(struct arena *arena, ptrdiff_t bytes);

/* A home for a new thread heap. */
struct arena *arena_next_home(void);

/* Retires the arenas that have been used so far. A retired arena keeps its thread heaps. But it is
 * never the home of a new thread heap, and lends new ones nothing unless memory is short.
 * `arenas_retired` counts the retired arenas, which are the first in the array. It is a relaxed
 * hint. */
void arenas_retire(void);
extern HIDDEN _Atomic unsigned arenas_retired;

static inline bool arena_is_retired(const struct arena *arena) {
    return arena < arenas + LOAD_RELAXED(arenas_retired);
}

/* Without `patient`, this spins for a moment and then fails. With it, this waits as
 * os_lock_unless_stalled does. */
bool arena_try_lock(struct arena *arena, bool patient);
void arena_unlock(struct arena *arena);

static inline bool arena_lock_briefly(struct arena *arena) {
    return arena_try_lock(arena, false);
}

/* Locks and returns the home arena, or another if that is held. */
struct arena *arena_lock_any(struct arena *home);

/* Makes sure that a locked arena has descriptors for one change, and returns false if there is no
 * memory for them. */
bool arena_stock(struct arena *arena);

/* Zeroed memory that is never freed, or NULL. Call it with no arena locked. */
void *arena_metadata(struct arena *home, size_t size);

/* Takes free memory out of a locked arena as a busy span. The caller can then unlock the arena
 * while the kernel purges or faults in that memory. */
struct span *arena_take_busy(struct arena *arena, struct place place, size_t granules);

/* Gives a span that was in use, or busy, back to its arena as a free span of this `kind`. It makes
 * no system call, so the caller may hold a thread heap's lock. With `is_kept`, the span is not
 * purged again until a trim. Returns true if the span's page is now wholly free, and was mapped
 * while address space was scarce. */
bool arena_return(struct span *span, enum span_use kind, bool is_kept);

/* Stamps a region of a locked arena as freed now, which starts its wait to be purged. */
void arena_note_freed(struct arena *arena, struct region region);

/* For a pause. On failure no arena is left locked. */
bool arenas_lock_all(uint64_t deadline_ns);
void arenas_unlock_all(void);

/* In a forked child, before the pause ends: recovers the spans that other threads were working on.
 */
void arenas_after_fork(void);
