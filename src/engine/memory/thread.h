/* Each thread's router and scratch memory. The state is in the heap, so that a thread which ends
 * without running its destructors leaves no pointer into TLS that libc reuses. Only the thread
 * itself touches it, except for the TLABs, which the frame pool's lock guards. */
#pragma once

#include "frame_pool.h"
#include "stack_log.h"

#include <sumac/router.h>

enum { SLOTS = SUMAC_SLOT_DEBUG + 1 };

struct thread {
    /* This must be first. sumac_frame_cursor points to its first cursor, and so also to the whole
     * struct. */
    struct tlabs tlabs;
    sumac_allocator *slots[SLOTS]; /* NULL means the slot's default */
    struct bump_arena stack;
    struct bump_arena temp;
    struct sumac_cursor temp_cursor;         /* closed while checking */
    struct sumac_cursor checked_temp_cursor; /* the temp arena's cursor while checking */
    struct sumac_cursor logged_cursor;       /* the stack arena's cursor while the log is in use */
    struct stack_log log;
    size_t temp_reported; /* bytes of temp memory that were alive at the last report */
};

extern INTERNAL const struct thread thread_empty;

/* The calling thread's state, for reading. It is thread_empty until the thread needs its own. */
static inline const struct thread *thread_peek(void) {
    return (const struct thread *)sumac_frame_cursor;
}

static inline struct thread *thread_if_any(void) {
    return thread_peek() == &thread_empty ? NULL : (struct thread *)sumac_frame_cursor;
}

struct thread *thread_create(void);

/* Returns the calling thread's state, and creates it on first use. NULL if memory is exhausted. */
static inline struct thread *thread_get(void) {
    struct thread *thread = thread_if_any();
    return __builtin_expect(thread != NULL, 1) ? thread : thread_create();
}

/* Gives back the calling thread's unused scratch. */
void thread_collect(void);

/* While tracking, reports the calling thread's live temp blocks. */
void thread_report_live_temp(const char *when, const void *caller);

/* Zeroes the calling thread's dead stack and temp memory, if checks_want_wiping. A thread
 * does this when it ends a frame, calls sumac_thread_sleep or exits the process. Until then, old
 * pointers in that memory can make a lost block seem held. */
void thread_wipe_if_wanted(void);
