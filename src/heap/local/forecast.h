/* Decides whether a thread's new memory should be faulted in ahead of the game, as huge OS pages.
 * That is several times quicker than small faults, but two things must be true.
 *
 * The block must be dense: the game writes to all of it, as with a texture. A sparse block, such as
 * a fiber's stack, would waste the rest. Slabs of blocks up to about 4 KB are always dense. Larger
 * blocks of about the same size form a kind, which counts as sparse until a sample has proved
 * otherwise. One OS page of the sample is left unfaulted, and the kernel later says whether the
 * game wrote to it. Reading does not count.
 *
 * The thread must be loading in bulk, because one huge fault can take half of a frame. Other
 * threads use only what the background thread has faulted in.
 *
 * Each thread heap has its own forecasts. Only its owner calls these functions, with no lock
 * held. */
#pragma once

#include "heap/local/thread_heap.h"

struct forecast {
    struct block_kind *kind; /* NULL if such blocks are not sampled */
    size_t dense;            /* bytes of such blocks that have proved dense; 0 if they are sparse */
};

/* The forecast for blocks of this size, whether in a slab or large. */
struct forecast forecast_density(struct thread_heap *heap, size_t block_size, bool zeroed);

/* Whether the thread was loading in bulk when it last took new memory. */
bool forecast_is_loading(const struct thread_heap *heap);

/* How many of a block's `size` new bytes the thread may fault in now as huge OS pages; 0 for none.
 * With huge_pages=auto, this is at most as many bytes as the block's kind has proved dense. */
size_t forecast_huge_bytes(struct thread_heap *heap, struct forecast forecast, size_t size);

/* Notes that a span has been given memory with these contents. `block` is the part that the game is
 * about to get and to write for the first time. An OS page of it may be purged, as a sample. */
void forecast_note(struct thread_heap *heap, struct forecast forecast, const struct span *span,
                   struct region block, const struct contents *contents);
