/* Chooses the blocks that the level `sample` tracks. All state is the thread's own.
 *
 * Every byte that a thread asks for has the same small chance of being chosen, whatever came before
 * it, and a block is tracked if any of its bytes is chosen. So a block is tracked with the chance 1
 * - exp(-size / sample_interval), and stands for 1 / chance blocks. A block of 0 bytes is never
 * chosen. The gaps between chosen bytes are drawn from an exponential distribution, and malloc
 * counts them down. */
#pragma once

#include "heap/heap.h"

/* Subtracts a block from the countdown, and says whether the block is chosen. Call it only if
 * malloc's shortcut has not counted the block. */
bool sample_is_due(struct heap *heap, enum partition partition, size_t size);

/* A random number, from the thread's own generator. */
uint64_t sample_random(void);
