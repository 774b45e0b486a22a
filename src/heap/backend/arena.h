/* Arenas: each has its own pages, trees, metadata and lock. No system call is made under that lock,
 * and no allocation or free waits for it. A thread that finds its home arena locked uses another,
 * and a span whose arena is locked waits on a list for the next thread that locks it. */
#pragma once

#include "heap/backend/free_spans.h"
#include "os/lock.h"

enum { ARENAS_MAX = 16 };

struct arena {
    _Alignas(CACHE_LINE) struct os_lock lock;
    bool has_kept; /* the kernel has refused to purge some of its memory */
    struct free_spans free;
    struct tree pages;
    size_t page_count;
    size_t busy_spans; /* taken by arena_take_busy, and not yet in a tree again */

    /* Descriptors, bins and thread heaps lie outside the pages, so that purged memory stays
     * untouched and an overrun cannot reach them. They are never unmapped. */
    struct pool metadata;

    /* See prefault.c. */
    size_t dense_growth, demand;
    uint64_t demand_ms;

    /* Spans that are waiting to enter the trees, linked by `next`. Pushes release, and pair with
     * the acquire that takes them all. */
    struct span *_Atomic returned;

    /* Hints, for reading without the lock. */
    _Atomic size_t mapped;       /* bytes in its pages; exact under the lock */
    _Atomic size_t dirty;        /* bytes */
    _Atomic bool purge_due;      /* it may have resident free memory that is yet to be purged */
    _Atomic bool wants_prefault; /* the background thread should call prefault_ahead */
};

extern HIDDEN struct arena arenas[ARENAS_MAX];

/* Those that may have been used. */
struct arena *arenas_end(void);
#define EACH_ARENA(arena) for (struct arena * (arena) = arenas; (arena) < arenas_end(); (arena)++)

size_t arenas_mapped(void);
size_t arenas_dirty(void);

/* A home for a new thread heap. Call it under the lock of their registry. */
struct arena *arena_next_home(void);

void arena_lock(struct arena *arena);
bool arena_lock_briefly(struct arena *arena);
void arena_unlock(struct arena *arena);

/* Locks and returns the home arena, or another if that is held. */
struct arena *arena_lock_any(struct arena *home);

/* Makes sure that a locked arena has descriptors for one change, and returns false if there is no
 * memory for them. It may drop the lock meanwhile, so call it before looking at anything. */
bool arena_stock(struct arena *arena);

/* Zeroed memory that is never freed, or NULL. Call it with no heap or arena locked. */
void *arena_metadata(struct arena *home, size_t size);

/* Takes free memory out of a locked arena, for the kernel to work on once it is unlocked. */
struct span *arena_take_busy(struct arena *arena, struct place place, size_t granules);

/* Gives a span that was in use, or busy, back to its arena as a free span. It makes no system call,
 * so a thread heap may be locked. Returns whether that emptied a page in a scarce address space. */
bool arena_return(struct span *span, enum span_use kind, uint8_t stamp);

void arenas_lock_all(void);
void arenas_unlock_all(void);

/* In a forked child, with no lock held: recovers the spans that other threads were working on. */
void arenas_after_fork(void);
