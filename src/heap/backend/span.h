/* The descriptor of a span: a run of granules in one page. Its arena's lock guards every span's
 * start and length, and all of a free span. The owner's lock guards the rest of a slab, except for
 * the fields that remote frees use. */
#pragma once

#include "base/bitmap.h"
#include "base/tree.h"
#include "heap/backend/partition.h"
#include "os/assert.h"

#include <stdatomic.h>

/* Spans start and end on multiples of this. */
#define GRANULE (16 * KB)
#define HUGE_OS_PAGE (2 * MB)

enum { SLAB_BLOCKS_MAX = 1024, SLAB_WORDS = SLAB_BLOCKS_MAX / WORD_BITS };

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

/* A slab's age is 0 when a block has entered or left it since housekeeping's last visit. Otherwise
 * it is one more than the ticks since then, or SLAB_PURGED. */
enum { SLAB_ACTIVE = 0, SLAB_PURGED = UINT8_MAX };

struct span {
    char *start;
    size_t granules;
    struct page *page;

    /* Relaxed: a span enters or leaves the free kinds only under its arena's lock, and only the
     * span's holder acts on the other values. */
    _Atomic uint8_t use;
    _Atomic uint8_t partition; /* of a slab or a large block; relaxed, and set by its holder */

    /* From here on, a slab's fields. Those that a free needs are in this first cache line. */
    uint8_t size_class;
    uint8_t age;
    uint16_t capacity;  /* blocks */
    uint16_t available; /* set bits in free_bits */
    uint32_t block_size;
    uint32_t extent;     /* bytes that hold blocks */
    int32_t uncounted;   /* remote frees collected but not yet in remote_count */
    uint64_t reciprocal; /* divides an offset by block_size; see slab_index */

    /* Stored with release, which pairs with the acquire of a thread that looks for the inbox. If
     * that thread reads a former owner, the former owner forwards the slab. */
    _Alignas(CACHE_LINE) struct thread_heap *_Atomic owner;
    struct span *next, *previous; /* in the owner's ring, while any block is available */
    struct span *next_in_inbox;
    _Atomic uint32_t remote_count; /* see remote.c */

    _Alignas(CACHE_LINE) union {
        uint64_t free_bits[SLAB_WORDS]; /* blocks that neither the game nor a bin holds */
        struct tree_node node;          /* of a free span */
        size_t asked;                   /* of a large block: its granules, less any headroom */
        struct {                        /* of a span on its way back to its arena */
            uint8_t returns_as;
            bool counted_as_busy;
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

/* The whole units of this size that lie in a region. */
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

static inline bool span_is_free(const struct span *span) {
    return (int)span_use(span) < FREE_KINDS;
}

/* A mapping of at least min_page_size, from which spans are cut. Its arena's lock guards it. */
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
