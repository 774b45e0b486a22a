/* Whether a thread's new memory should be faulted in ahead of the game, as huge OS pages. That is
 * several times quicker than small faults, but needs two things to be true.
 *
 * The block must be dense: the game writes to all of it, as with a texture. A sparse one, such as a
 * fiber's stack, would waste the rest. Blocks of about one size are of one kind, and a kind is
 * sparse until a sample has proved otherwise.
 *
 * The thread must be loading in bulk, because one huge fault can take half of a frame. Other
 * threads use only what the background thread has faulted in.
 *
 * This is for a heap's owner, with no lock held. */
#pragma once

#include "heap/local/thread_heap.h"

struct forecast {
    struct block_kind *kind; /* NULL if such blocks are not sampled */
    size_t dense;            /* bytes of such blocks that have proved dense; 0 if they are sparse */
};

/* For blocks of this size, in a slab or alone. */
struct forecast forecast_density(struct thread_heap *heap, size_t block_size, bool zeroed);

/* Whether the thread was loading in bulk when it last took new memory. */
bool forecast_is_loading(const struct thread_heap *heap);

/* How many of `size` new bytes of such a block the thread may fault in now as huge OS pages; 0 for
 * none. */
size_t forecast_huge_bytes(struct thread_heap *heap, struct forecast forecast, size_t size);

/* Notes that a span has been given memory with these contents. `block` is the part that the game is
 * about to get and to write for the first time. An OS page of it may be purged, as a sample. */
void forecast_note(struct thread_heap *heap, struct forecast forecast, const struct span *span,
                   struct region block, const struct contents *contents);
