/* Taking spans from the arenas and giving them back. Call these with no lock held, except that
 * span_free may be called under a thread heap's. */
#pragma once

#include "heap/backend/arena.h"

struct span_request {
    size_t granules;
    size_t alignment; /* a power of two, at least GRANULE */
    size_t size;      /* the bytes that were asked for; the rest is rounding or headroom */
    bool dense;       /* the game is expected to touch all of them */
    bool growing;     /* it is for a block that has grown, and may again */
};

/* A large span of dirty memory, from the home arena or another; or NULL. */
struct span *span_reuse(struct arena *home, const struct span_request *request);

/* A large span of memory that is wholly or partly new; NULL if there is none to be had. `contents`
 * starts empty. A dense span is prefaulted. */
struct span *span_alloc(struct arena *home, const struct span_request *request,
                        struct contents *contents);

void span_free(struct span *span);

/* The same for a large block, whose page is unmapped at once if addresses are scarce. */
void span_free_block(struct span *span);

/* Lengthens a large span to request->granules, keeping its contents. With may_move its start can
 * change, and it may get headroom. `contents` starts empty, and describes what was added. */
bool span_grow(struct span *span, const struct span_request *request, bool may_move,
               struct contents *contents);

bool span_shrink(struct span *span, size_t granules);

/* The granules that a growing block should get when it must move. */
size_t span_with_headroom(size_t granules);

/* Maps and faults in a page that is never purged. */
bool spans_reserve(size_t size);

/* The bytes in slabs, large blocks and span caches, and the most that they have been. */
size_t spans_in_use(void);
size_t spans_peak(void);
