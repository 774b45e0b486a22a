/* Choosing the blocks that the level `sample` tracks. Every byte that a thread asks for has the
 * same small chance of being chosen, whatever came before it, and takes its block with it. So the
 * gaps between chosen bytes are drawn from an exponential distribution, and malloc counts them
 * down. The state is the thread's own. */
#pragma once

#include "heap/heap.h"

/* Counts a block that malloc's shortcut has not, and says whether it is chosen. */
bool sample_is_due(struct heap *heap, enum partition partition, size_t size);

/* A random number, from the thread's own generator. */
uint64_t sample_random(void);
