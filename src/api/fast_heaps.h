/* The plain heap that each of a thread's fast paths uses. Either is no_heap, on which every fast
 * path fails, until a slow path has found that it may be used. So the fast paths never ask what the
 * mode is, and the level reaches them through the heap's shortcut. Only the thread itself touches
 * them. */
#pragma once

#include "heap/fast.h"

struct fast_heaps {
    struct thread_heap *malloc;
    struct thread_heap *operators; /* new and delete, which the game may have replaced */
};
extern HIDDEN _Thread_local struct fast_heaps fast_heaps;

static inline void fast_heaps_open_malloc(void) {
    fast_heaps.malloc = heap_thread.own[PARTITION_PLAIN];
}

/* Opens it only if malloc's is open. */
static inline void fast_heaps_open_operators(void) {
    fast_heaps.operators = fast_heaps.malloc;
}

void fast_heaps_close(void);
