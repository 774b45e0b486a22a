/* The tracker, as the API layer sees it. With track=1, every heap call of the program comes here.
 * No call changes errno. `caller` is the return address of the public function that the program
 * called: the stack is recorded from that frame outwards. */
#pragma once

#include "track/core/block.h"
#include "track/core/safepoint.h"
#include "track/errors/notes.h"

/* Called once, inside the first heap call, after heap_start. Must not allocate. */
void track_start(const struct symbolizer *with_symbols);

void *track_alloc_fast(size_t size, enum track_kind kind, const void *caller, uintptr_t pc,
                       uintptr_t sp, uintptr_t fp);
bool track_free_fast(void *block, size_t size, enum track_kind kind, const void *caller);

/* The fast paths, which may be tried in any mode and at any moment. They fail, having done nothing,
 * if tracking is off or anything is unusual. Inline them close to the game's call: each frame in
 * between must be unwound. */
ALWAYS_INLINE void *track_try_alloc(size_t size, enum track_kind kind, const void *caller) {
    if (!this_thread) return NULL;
    struct stack_position start = stack_position_nearby();
    return track_alloc_fast(size, kind, caller, start.pc, start.sp, start.fp);
}

ALWAYS_INLINE bool track_try_free(void *block, size_t size, enum track_kind kind,
                                  const void *caller) {
    return this_thread && track_free_fast(block, size, kind, caller);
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

/* Stop the world and take every lock above the heap's before a fork, and undo that after it. */
void track_before_fork(void);
void track_after_fork(bool in_child);

/* Called once as the process ends. It checks the heap, reports a break that was never reached and
 * writes out the event log. */
void track_at_exit(void);
