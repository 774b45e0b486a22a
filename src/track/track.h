/* The tracker, as the API layer sees it. With track=1, every heap call of the program comes here.
 * No call changes errno. `caller` is the return address of the public function that the program
 * called: the stack is recorded from that frame outwards. */
#pragma once

#include "track/thread.h"

/* The family of calls that made a block, or is freeing it. */
enum track_kind { TRACK_MALLOC, TRACK_NEW, TRACK_NEW_ARRAY };

#define TRACK_NO_SIZE SIZE_MAX

/* Called once, inside the first heap call, after heap_start. Must not allocate. */
void track_start(void);

void *track_alloc_plain(size_t size, enum track_kind kind, const void *caller, uintptr_t pc,
                        uintptr_t sp, uintptr_t fp);
bool track_free_plain(void *block, size_t size, enum track_kind kind, const void *caller);

/* The fast paths, which may be tried in any mode and at any moment. They fail, having done nothing,
 * unless tracking is on and all is as usual. The fewer frames that lie between the game and the
 * function that these are inlined into, the fewer there are to unwind. */
ALWAYS_INLINE void *track_try_alloc(size_t size, enum track_kind kind, const void *caller) {
    if (!this_thread) return NULL;
    struct stack_position start = stack_position_nearby();
    return track_alloc_plain(size, kind, caller, start.pc, start.sp, start.fp);
}

ALWAYS_INLINE bool track_try_free(void *block, size_t size, enum track_kind kind,
                                  const void *caller) {
    return this_thread && track_free_plain(block, size, kind, caller);
}

/* NULL when memory is exhausted. `alignment` is a power of two, at least 16. */
void *track_alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                  const void *caller);

/* `block` is not NULL; `size` is what a sized free claimed, or TRACK_NO_SIZE. Returns false,
 * having done nothing, if the pointer is not the heap's. */
bool track_free(void *block, size_t size, enum track_kind kind, const void *caller);

/* `block` is in the heap's pages and `size` is not 0. NULL leaves the block as it was. */
void *track_realloc(void *block, size_t size, const void *caller);

/* The requested size of a block in the heap's pages. */
size_t track_block_size(const void *block);

/* Reports a free or realloc of a pointer that is neither the heap's nor glibc's. */
void track_report_foreign(const void *pointer, bool resizing, const void *caller);

/* Empties the quarantine, and says how many of the heap's bytes it holds. */
void track_drain_quarantine(void);
size_t track_quarantined_bytes(void);

/* How many of the heap's bytes are in internal blocks, which statistics leave out. */
size_t track_internal_bytes(void);

/* A thread is inside the heap only while it is inside a gate. The API layer brackets its own
 * heap calls (trimming, statistics) with these. They nest. */
void track_enter(void);
void track_leave(void);

/* Close and reopen every gate, and take every lock above the heap's, around a fork. */
void track_before_fork(void);
void track_after_fork(bool in_child);

/* Called once as the process ends: reports a break never reached and writes out the event log. */
void track_at_exit(void);
