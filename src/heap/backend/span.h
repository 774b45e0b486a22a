/* The descriptor of a span: a run of granules in one page. The tree lock guards every span's start
 * and length, and all of a free span. The owner's lock guards the rest of a slab, except for the
 * fields that remote frees use. */
#pragma once

#include "base/bitmap.h"
#include "base/tree.h"
#include "os/assert.h"

#include <stdatomic.h>

/* Spans start and end on multiples of this. */
#define GRANULE (16 * KB)

enum { SLAB_BLOCKS_MAX = 1024, SLAB_WORDS = SLAB_BLOCKS_MAX / WORD_BITS };

enum span_use {
    SPAN_FREE,   /* in the tree */
    SPAN_LARGE,  /* one live block */
    SPAN_CACHED, /* in a thread's span cache */
    SPAN_SLAB,
};

/* A slab is idle once housekeeping has visited it, until a block next enters or leaves it. */
enum slab_age { SLAB_ACTIVE, SLAB_IDLE, SLAB_PURGED };

struct span {
    char *start;
    size_t granules;
    struct page *page;

    /* Relaxed: it becomes or ceases to be SPAN_FREE only under the tree lock, and only the span's
     * holder acts on the other values. */
    _Atomic uint8_t use;

    /* From here on, a slab's fields. Those that a free needs are in this first cache line. */
    uint8_t size_class;
    uint8_t age;        /* enum slab_age */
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
        struct {                        /* of a free span */
            struct tree_node node;
            size_t resident; /* granules not purged yet */
        };
    };
    _Atomic uint64_t remote_bits[SLAB_WORDS]; /* freed by other threads; see remote.c */
};

_Static_assert(sizeof(struct span) == 6 * CACHE_LINE, "0.6% of a 64 KB slab");

static inline size_t granules_for(size_t size) {
    return size / GRANULE + (size % GRANULE != 0);
}

static inline size_t span_size(const struct span *span) {
    return span->granules * GRANULE;
}

static inline char *span_end(const struct span *span) {
    return span->start + span_size(span);
}

static inline enum span_use span_use(const struct span *span) {
    return atomic_load_explicit(&span->use, memory_order_relaxed);
}

static inline void span_set_use(struct span *span, enum span_use use) {
    atomic_store_explicit(&span->use, use, memory_order_relaxed);
}
