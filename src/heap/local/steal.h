/* Taking blocks from the bins of a thread that may be running, at no cost to its fast paths. */
#pragma once

#include "heap/local/thread_heap.h"

/* Heaps whose bins have been marked. One barrier serves them all. Zero is an empty batch. */
struct steal {
    struct thread_heap *heaps[16];
    unsigned count, ticket;
};

/* Empties the outboxes of a locked heap, and marks and shrinks its bins. Returns whether the batch
 * is now full. */
bool steal_begin(struct steal *steal, struct thread_heap *heap);

/* Takes the blocks that their owners have not reached since, and empties the batch. Call it with no
 * lock held. Unless it `waits`, it passes over a heap that is locked. */
void steal_finish(struct steal *steal, bool waits);

/* Makes the barrier ready. That is quick while there is one thread, and takes milliseconds later.
 */
void steal_prepare(void);

/* The rest is under the heap's lock. */
void steal_cancel(struct class_state *state);

/* Lowers the capacity of every bin to the usual. */
void bins_give_back_budget(struct thread_heap *heap);
