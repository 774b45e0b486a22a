/* Owns the chunks of frame memory, which all threads share. One lock guards them, and no other is
 * taken under it except around a fork.
 *
 * The blocks of a chunk are all released by the same end of a frame, whenever they were made.
 *
 * Each thread bumps through a thread-local allocation buffer (TLAB) for each lifetime, which is a
 * piece of a chunk. The thread owns no memory, so its blocks outlive it, and the end of the frame
 * only has to close the cursors of the threads that have a TLAB. */
#pragma once

#include "frame_quarantine.h"

/* Large enough that a thread seldom takes the lock. */
#define TLAB_SIZE (64 * KB)

/* One thread's TLABs. They start zeroed, which leaves no room in any. */
struct tlabs {
    struct sumac_cursor cursors[SUMAC_MOST_FRAMES]; /* [n] is for blocks that last n + 1 frames */
    struct tlabs *next; /* in the list of those that this frame has refilled */
    bool listed;
};

struct frame_request {
    unsigned frames;             /* from 1 to SUMAC_MOST_FRAMES */
    size_t size;                 /* in whole cursor steps */
    struct tlabs *tlabs;         /* unless NULL, the memory after the block refills one of them */
    struct frame_record *record; /* unless NULL, the block's chunk takes it over */
};

void *frame_pool_alloc(struct frame_request request);
void frame_pool_remove_tlabs(struct tlabs *tlabs);

/* `largest_free` is for a block that lasts `frames`. The other figures cover every lifetime. */
void frame_pool_stats(unsigned frames, struct sumac_allocator_stats *stats);

/* Ends a frame, and releases every thread's blocks whose last frame it was. The chunks are kept. */
void frame_pool_release(const void *caller);

/* Gives back the chunks that hold no block. Reserving then adds one of the first size. */
void frame_pool_collect(void);
bool frame_pool_reserve(void);

/* These are held around a fork. */
void frame_pool_lock(void);
void frame_pool_unlock(void);
