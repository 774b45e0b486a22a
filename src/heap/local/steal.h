/* Stealing: taking blocks from the bins of a thread that may be running, at no cost to that
 * thread's fast paths. The thread heap's lock guards the marks, and steal.c explains the
 * protocol. */
#pragma once

#include "heap/local/thread_heap.h"

/* A batch of thread heaps whose bins have been marked. One barrier serves them all. A zeroed struct
 * is an empty batch. */
struct steal {
    struct thread_heap *heaps[16];
    unsigned count, ticket;
};

/* Empties the outboxes of a locked heap, and marks and shrinks its bins. Returns whether the batch
 * is now full. */
bool steal_begin(struct steal *steal, struct thread_heap *heap);

/* Takes the marked blocks that their owners have not reached since, and empties the batch. Without
 * `waits`, it skips a thread heap that is locked. Call it with no lock held. */
void steal_finish(struct steal *steal, bool waits);

/* Registers the process for the barrier. That is quick while there is one thread, and takes
 * milliseconds later. */
void steal_prepare(void);

/* Removes a bin's mark, and puts the marked block back. Call this and the next function under the
 * thread heap's lock. */
void steal_cancel(struct class_state *state);

/* Lowers the capacity of every bin to the usual. */
void bins_give_back_budget(struct thread_heap *heap);
