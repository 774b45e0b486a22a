/* The thread heap that each of a thread's fast paths uses. Any is no_heap, on which every fast path
 * fails, until a slow path has found that it may be used. So the fast paths never ask what the mode
 * or the scopes are, and the level reaches them through the heap's shortcut. Only the thread itself
 * touches them. */
#pragma once

#include "heap/fast.h"

struct fast_heaps {
    /* The default heap's plain one, unless the thread has set a tag or a heap. */
    struct thread_heap *malloc, *new;
    /* The plain one and the tagged one of whichever heap it last freed such a block of. */
    struct thread_heap *free, *delete, *free_tagged;
    /* The plain one of the heap that it has set, and the tagged one of that or the default heap. At
     * most one of those two and `malloc` is open, and neither in an internal scope. */
    struct thread_heap *set, *new_in_set, *tagged;
    bool has_operators; /* the game is known not to have replaced new and delete */
};
extern HIDDEN _Thread_local struct fast_heaps fast_heaps;

/* Opens them as far as malloc's and free's are open. */
static inline void fast_heaps_open_operators(void) {
    fast_heaps.has_operators = true;
    fast_heaps.new = fast_heaps.malloc;
    fast_heaps.new_in_set = fast_heaps.set;
    fast_heaps.delete = fast_heaps.free;
}

void fast_heaps_close(void);
