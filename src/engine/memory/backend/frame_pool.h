/* Owns the chunks of frame memory, which all threads share. One lock guards them, and no other is
 * taken under it except around a fork.
 *
 * Each thread bumps inline through a thread-local allocation buffer (TLAB), which is a piece of a
 * chunk. The thread owns no memory, so its blocks outlive it, and the end of the frame only has to
 * close the cursors of the threads that have a TLAB. */
#pragma once

#include "checks.h"

/* Large enough that a thread seldom takes the lock. */
#define TLAB_SIZE (64 * KB)

struct tlab {
    struct sumac_cursor *cursor;
    struct tlab *next; /* in the list of those that this frame has handed out */
    bool listed;
};

/* Allocates whole cursor steps. Unless `tlab` is NULL, the memory after the block refills it. */
void *frame_pool_alloc(size_t size, struct tlab *tlab);
void frame_pool_remove_tlab(struct tlab *tlab);
void frame_pool_stats(struct sumac_allocator_stats *stats);

/* Releases every thread's blocks. The chunks are kept. */
void frame_pool_release(const void *caller);

/* Gives back the chunks that this frame has not used. Reserving then adds one of the first size. */
void frame_pool_collect(void);
bool frame_pool_reserve(void);

/* These are held around a fork. */
void frame_pool_lock(void);
void frame_pool_unlock(void);
