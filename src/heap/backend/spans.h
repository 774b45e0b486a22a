/* Taking spans from the arenas and giving them back. Call these with no lock held, except that
 * span_free and span_cut_hole may be called under a thread heap's. */
#pragma once

#include "heap/backend/arena.h"

/* The one limit on free resident memory: beside `in_use` bytes, the heap may hold this many more.
 * Best fit needs some room, so with a much lower limit a steady churn of large blocks would purge
 * and fault for ever. With a higher limit, the footprint would stray further from what is in
 * use. */
static inline size_t spans_tolerance(size_t in_use) {
    return in_use / 4 + 8 * MB;
}

struct span_request {
    size_t granules;
    size_t alignment; /* a power of two, at least GRANULE */
    size_t size;      /* the bytes that were asked for; the rest is rounding or headroom */
    size_t least;     /* for a slab, the fewest granules of dirty memory that will do; else 0 */
    bool growing;     /* it is for a block that has grown, and may again */
    bool dense;       /* the game is expected to write to all of it */
    bool in_bulk;     /* the thread prefaults for itself, without the background thread */
    size_t huge;      /* how many bytes of new memory to fault in at once, as huge OS pages */
};

/* A large span of dirty memory, from the home arena or another; or NULL. */
struct span *span_reuse(struct arena *home, const struct span_request *request);

/* For a dense request: a large span of prefaulted memory from the home arena, or NULL. */
struct span *span_take_prefaulted(struct arena *home, const struct span_request *request,
                                  struct contents *contents);

/* A large span of memory that is wholly or partly new, or NULL if there is none to be had. The
 * caller passes `contents` zeroed. */
struct span *span_alloc(struct arena *home, const struct span_request *request,
                        struct contents *contents);

void span_free(struct span *span);

/* span_free for a large block. If address space is scarce and that empties the block's page, the
 * page is unmapped at once. */
void span_free_block(struct span *span);

/* Gives a run of a slab's granules back to the slab's arena. Fails if the arena is locked, or has
 * no descriptors at hand. */
bool span_cut_hole(struct span *slab, struct region hole);

/* Lengthens a large span to request->granules, and keeps its data. With `may_move` its start can
 * change, and it may get headroom. The caller passes `contents` zeroed, and it then describes the
 * added memory. */
bool span_grow(struct span *span, const struct span_request *request, bool may_move,
               struct contents *contents);

/* Fails if the span's arena is locked, or has no memory for a descriptor. */
bool span_shrink(struct span *span, size_t granules);

/* The granules that a growing block should get when it must move: half as many again, unless memory
 * is limited. */
size_t span_with_headroom(size_t granules);

/* Maps and faults in a page that is never purged. */
bool spans_reserve(size_t size);

/* The bytes in slabs, large blocks and span caches, and the most that they have been. */
size_t spans_in_use(void);
size_t spans_peak(void);

/* The bytes in free spans that may be resident. */
size_t spans_free_resident(void);
