/* The descriptors of spans and pages. A span is a run of granules in one page. The arena's lock
 * guards every span's start and length, and all of a free span. The lock of a slab's owner guards
 * the rest of the slab, except for the fields that remote frees use. */
#pragma once

#include "base/bitmap.h"
#include "base/tree.h"
#include "heap/backend/partition.h"
#include "os/assert.h"

#include <stdatomic.h>

/* Spans start and end on multiples of this. */
#define GRANULE (4 * KB)
#define HUGE_OS_PAGE (2 * MB)

/* A block from this size on is worth system calls to avoid copying it. */
#define HUGE_BLOCK (8 * MB)

/* How many spans a loop looks at before it stops or lets go of its lock. So many take microseconds.
 * With far more, other threads would find the lock held, and slices would overrun. */
enum { SPANS_PER_STEP = 32 };

/* A slab has a bit for each of its blocks, and one for each of its granules. */
enum { SLAB_BLOCKS_MAX = 1024, SLAB_WORDS = SLAB_BLOCKS_MAX / WORD_BITS };
enum { SLAB_GRANULES_MAX = WORD_BITS };

enum span_use {
    /* The three kinds of free span. Each has a tree in the arena. */
    SPAN_CLEAN,      /* zero, and not resident */
    SPAN_PREFAULTED, /* zero, and resident */
    SPAN_DIRTY,      /* has been used, so it may be resident and may not be zero */

    SPAN_BUSY,   /* free, but out of the trees: being purged, prefaulted or returned */
    SPAN_LARGE,  /* one live block */
    SPAN_CACHED, /* in a thread's span cache */
    SPAN_SLAB,
};
enum { FREE_KINDS = SPAN_BUSY };

/* A thread heap keeps its slabs in rings, and a slab can be in one of each kind. */
enum slab_ring {
    /* The open slabs of one class, which are those with available blocks. A lodger's `full` ring
     * uses the same links. */
    RING_OPEN,
    RING_CHANGED, /* the slabs that may have whole free granules, for a pass to look at */
    SLAB_RINGS,
};

struct span {
    char *start;
    size_t granules;
    struct page *page;
    /* The first block of a slab, or the large block itself. It lies in the first granule. It is
     * NULL while a thread has just taken the span, and has not yet made it a slab or a block. */
    char *first_block;

    /* An enum span_use. Relaxed: a span enters or leaves the free kinds only under its arena's
     * lock, and only the span's holder acts on the other values. */
    _Atomic uint8_t use;
    _Atomic uint8_t partition; /* of a slab or a large block; relaxed, and set by its holder */
    _Atomic uint16_t heap;     /* the number of its heap; relaxed, and set by its holder */

    /* From here on, a slab's fields. This first cache line has those that seldom change, because
     * every thread that frees a block reads them. */
    uint8_t size_class;
    uint16_t capacity; /* blocks, counting those that holes have taken */
    union {
        uint64_t reciprocal; /* divides an offset by block_size; see slab_index */
        size_t asked;        /* for a large block: its size, without any headroom */
    };
    union {
        uint32_t block_size;
        uint32_t label; /* for a large block: the layers above use it */
    };

    /* A hole is a run of granules that the slab has given back to its arena. Other spans may lie
     * there. `missing` has a bit for each granule in a hole, and `extent` is the bytes of blocks
     * before the first hole. Both are relaxed. They change before a hole is reused, so whatever
     * hands a thread a pointer into the hole also publishes them. */
    _Atomic uint32_t extent;
    _Atomic uint64_t missing;

    /* Stored with release, which pairs with the acquire of a thread that looks for the inbox. If
     * that thread reads a former owner, the former owner forwards the slab. */
    _Alignas(CACHE_LINE) struct thread_heap *_Atomic owner;
    struct span *next_in_inbox;
    _Atomic uint32_t remote_count; /* see remote.c */
    int32_t uncounted;             /* remote frees collected but not yet in remote_count */
    struct span_links {
        struct span *next, *previous;
    } links[SLAB_RINGS];
    uint16_t usable;    /* blocks that no hole has taken */
    uint16_t available; /* set bits in free_bits */
    uint8_t age;        /* timed passes since a block last entered or left it */

    _Alignas(CACHE_LINE) union {
        uint64_t free_bits[SLAB_WORDS]; /* blocks that neither the game nor a bin holds */
        struct tree_node node;          /* of a free span */
        struct {                        /* of a span on its way back to its arena */
            struct span *next_returned;
            uint8_t was, returns_as; /* enum span_use */
            bool is_kept;            /* the kernel has refused to purge it */
        };
    };
    _Atomic uint64_t remote_bits[SLAB_WORDS]; /* freed by other threads; see remote.c */
};

_Static_assert(sizeof(struct span) == 6 * CACHE_LINE, "0.6% of a 64 KB slab");

/* The addresses from `start` up to `end`. It is empty unless start < end. */
struct region {
    char *start, *end;
};

static inline size_t region_size(struct region region) {
    return region.start < region.end ? (size_t)(region.end - region.start) : 0;
}

/* The part of a region that consists of whole, aligned units. */
static inline struct region region_inner(struct region region, size_t unit) {
    return (struct region){(char *)align_up((uintptr_t)region.start, unit),
                           (char *)align_down((uintptr_t)region.end, unit)};
}

static inline struct region region_overlap(struct region a, struct region b) {
    return (struct region){a.start > b.start ? a.start : b.start, a.end < b.end ? a.end : b.end};
}

static inline size_t granules_for(size_t size) {
    return size / GRANULE + (size % GRANULE != 0);
}

static inline size_t span_size(const struct span *span) {
    return span->granules * GRANULE;
}

static inline char *span_end(const struct span *span) {
    return span->start + span_size(span);
}

static inline struct region span_region(const struct span *span) {
    return (struct region){span->start, span_end(span)};
}

static inline enum span_use span_use(const struct span *span) {
    return LOAD_RELAXED(span->use);
}

static inline void span_set_use(struct span *span, enum span_use use) {
    STORE_RELAXED(span->use, use);
}

static inline enum partition span_partition(const struct span *span) {
    return LOAD_RELAXED(span->partition);
}

static inline unsigned span_heap(const struct span *span) {
    return LOAD_RELAXED(span->heap);
}

/* How far into its span a slab's first block, or a large block, starts. */
static inline size_t span_colour(const struct span *span) {
    return (size_t)(span->first_block - span->start);
}

static inline struct heap_block span_large_block(const struct span *span) {
    return (struct heap_block){span->first_block, (size_t)(span_end(span) - span->first_block),
                               span_partition(span), span_heap(span)};
}

static inline bool span_is_free(const struct span *span) {
    return (int)span_use(span) < FREE_KINDS;
}

/* The granules of a slab that are not in holes, as bits. */
static inline uint64_t slab_present(const struct span *slab) {
    return UINT64_MAX >> (WORD_BITS - slab->granules) & ~LOAD_RELAXED(slab->missing);
}

/* Takes the lowest run of set bits out of a set of a slab's granules, and returns its addresses. */
static inline struct region slab_take_run(const struct span *slab, uint64_t *granules) {
    size_t first = (size_t)__builtin_ctzll(*granules);
    uint64_t rest = *granules & (*granules + (1ULL << first));
    size_t count = count_ones(*granules ^ rest);
    *granules = rest;
    return (struct region){slab->start + first * GRANULE, slab->start + (first + count) * GRANULE};
}

/* The end of the piece of a span that starts at `at`. Only a slab with holes has several pieces,
 * and it is the pieces that tile a page. */
static inline char *span_piece_end(const struct span *span, const char *at) {
    if (span_use(span) != SPAN_SLAB) return span_end(span);
    uint64_t rest = slab_present(span) & UINT64_MAX << (size_t)(at - span->start) / GRANULE;
    return slab_take_run(span, &rest).end;
}

/* A circular list of spans, linked through the `links` of one enum slab_ring. The lock of the
 * thread heap that has the ring guards it. */
struct ring {
    struct span *front;
    size_t count;
};

/* A slab joins at the back, so that more of its blocks are free by the time that it is used. */
ALWAYS_INLINE void ring_join(struct ring *ring, enum slab_ring kind, struct span *slab) {
    struct span_links *links = &slab->links[kind];
    if (!ring->count++) {
        ring->front = links->next = links->previous = slab;
        return;
    }
    *links = (struct span_links){ring->front, ring->front->links[kind].previous};
    links->previous->links[kind].next = links->next->links[kind].previous = slab;
}

/* Does nothing if the slab is not in a ring of this kind. */
ALWAYS_INLINE void ring_leave(struct ring *ring, enum slab_ring kind, struct span *slab) {
    struct span_links *links = &slab->links[kind];
    if (!links->next) return;
    if (ring->front == slab) ring->front = links->next == slab ? NULL : links->next;
    links->previous->links[kind].next = links->next;
    links->next->links[kind].previous = links->previous;
    links->next = NULL;
    ring->count--;
}

/* Pages start and end on multiples of this, which is also the largest OS page. */
#define PAGE_UNIT (64 * KB)

/* Mapped memory of at least min_page_size, from which spans are cut. Its arena's lock guards it. */
struct page {
    struct tree_node node; /* among its arena's pages, by address */
    struct arena *arena;
    char *start;
    size_t granules;
    size_t free_granules; /* in the trees */
    bool reserved;        /* made by the option `reserve`, and never purged */
    bool scarce;          /* mapped under a limit on address space */
};

static inline size_t page_size(const struct page *page) {
    return page->granules * GRANULE;
}

static inline char *page_end(const struct page *page) {
    return page->start + page_size(page);
}
