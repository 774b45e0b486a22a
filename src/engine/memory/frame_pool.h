/* Owns the chunks of frame memory, which all threads share. One lock guards them, and no other lock
 * is taken under it except around a fork. All the blocks in a chunk are released by the same end of
 * a frame, whenever they were made.
 *
 * Each thread has a thread-local allocation buffer (TLAB) for each lifetime. A TLAB is a piece of a
 * chunk, through which the thread moves a cursor. The thread owns no memory, so its blocks outlive
 * it. The end of a frame only has to close the cursors of the threads that have a TLAB. */
#pragma once

#include "frame_quarantine.h"

/* A smaller TLAB would make a thread take the lock often. A larger one would waste more, since what
 * is left of it is lost at the end of each frame. */
#define TLAB_SIZE (64 * KB)

/* One thread's TLABs. They start zeroed, which leaves no room in any. */
struct tlabs {
    struct sumac_cursor cursors[SUMAC_MOST_FRAMES]; /* [n] is for blocks that last n + 1 frames */
    struct tlabs *next; /* in the list of the threads that have refilled a TLAB in this frame */
    bool listed;
};

struct frame_request {
    unsigned frames;             /* from 1 to SUMAC_MOST_FRAMES */
    size_t size;                 /* in whole cursor steps */
    struct tlabs *tlabs;         /* if not NULL, a TLAB is refilled after the block */
    struct frame_record *record; /* if not NULL, the block's chunk takes ownership of it */
};

void *frame_pool_alloc(struct frame_request request);
void frame_pool_remove_tlabs(struct tlabs *tlabs);

/* `largest_free` is for a block that lasts `frames`. The other figures cover every lifetime. */
void frame_pool_stats(unsigned frames, struct sumac_allocator_stats *stats);

/* Ends a frame, and releases every thread's blocks whose last frame it was. The chunks are kept. */
void frame_pool_release(const void *caller);

/* frame_pool_collect gives back the chunks that hold no block. frame_pool_reserve does so too, and
 * then adds one chunk of first_sizes.frame bytes. */
void frame_pool_collect(void);
bool frame_pool_reserve(void);

/* The fork handlers hold the lock, so that the child does not find it taken. */
void frame_pool_lock(void);
void frame_pool_unlock(void);
