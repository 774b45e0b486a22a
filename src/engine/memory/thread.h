/* What the engine keeps for each thread. It is in the heap, so that a thread which ends without
 * its destructors leaves no pointer into storage that libc reuses. Only its own thread touches it,
 * except for the lease, which is under the frame memory's lock. */
#pragma once

#include "frame.h"
#include "pile.h"
#include "stack.h"

#include <sumac/router.h>

enum { SLOTS = SUMAC_SLOT_DEBUG + 1 };

struct thread {
    struct sumac_cursor frame_cursor; /* first: sumac_frame_cursor points here */
    sumac_allocator *slots[SLOTS];    /* NULL: the default */
    struct pile stack;
    struct pile temp;
    struct sumac_cursor temp_cursor; /* closed while checking */
    struct sumac_cursor checked_temp_cursor;
    struct sumac_cursor ledgered_cursor; /* the stack's, while inlined code must not move it */
    struct ledger ledger;
    struct lease lease;
    size_t temp_reported; /* bytes of temp memory that were alive at the last report */
};

extern __attribute__((visibility("hidden"))) const struct thread thread_unborn;

/* For reading: a thread that has not needed one yet has an empty one, which is read-only. */
static inline const struct thread *thread_peek(void) {
    return (const struct thread *)sumac_frame_cursor;
}

static inline struct thread *thread_if_any(void) {
    return thread_peek() == &thread_unborn ? NULL : (struct thread *)sumac_frame_cursor;
}

struct thread *thread_create(void);

/* NULL if there is no memory for it. */
static inline struct thread *thread_get(void) {
    struct thread *thread = thread_if_any();
    return __builtin_expect(thread != NULL, 1) ? thread : thread_create();
}

/* Gives back the calling thread's unused scratch. */
void thread_collect(void);
