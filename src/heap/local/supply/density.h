/* Whether a thread touches the whole of its large blocks, as with a texture, or little of them, as
 * with a fiber's stack. Only dense blocks are worth prefaulting, or clearing by hand for calloc.
 *
 * Blocks are alike if they are of about one size and are both zeroed or both not. A kind counts as
 * sparse until it has proved otherwise. Now and then a block is a sample: two short probes in it
 * are left unfaulted, and the kernel is later asked whether the game has touched them. A verdict
 * holds for a few MB, more as the kind proves itself, so a wrong one wastes little.
 *
 * This is for a heap's owner, with no lock held. */
#pragma once

#include "heap/local/thread_heap.h"

struct forecast {
    bool dense;
    bool may_be_dense;            /* some blocks like it have been, lately */
    struct block_kind *to_sample; /* NULL unless this block is to be a sample */
};

/* For `bytes` of memory in blocks of `block_size`. */
struct forecast density_forecast(struct thread_heap *heap, size_t block_size, size_t bytes,
                                 bool zeroed);

/* Makes a sample of memory that the game has yet to be given, and whose contents do not matter or
 * are zero. `untouched` says that none of it is resident. */
void density_sample(struct block_kind *kind, struct region memory, bool untouched);
