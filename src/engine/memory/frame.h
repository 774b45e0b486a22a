/* Frame memory: chunks that all threads share, under one lock that is taken last. A thread leases
 * a piece at a time and bumps through it inline. It owns nothing, so its blocks outlive it, and
 * the end of the frame has only to close the cursors of those that hold a lease. */
#pragma once

#include <sumac/scratch.h>

struct lease {
    struct sumac_cursor *cursor;
    struct lease *next; /* among those of this frame */
    bool listed;
};

void frame_end_lease(struct lease *lease);

/* Releases every thread's blocks. The chunks are kept. */
void frame_release(void);

/* Makes sure of a first chunk, and gives back those that this frame has not used. */
bool frame_reserve(void);
void frame_collect(void);

/* Around a fork. */
void frame_lock(void);
void frame_unlock(void);
