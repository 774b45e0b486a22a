/* A pile is a pointer bump over a list of chunks, and is what a thread's stack and temp memory are
 * made of. A block freed out of order leaves a hole, which the top passes on its way back down. A
 * pile that grew settles into its largest chunk once it is empty. Only its own thread touches it.
 *
 * Between calls the top is in the cursor, which inlined code moves. The cursor's limit is never
 * above the peak, so a new peak always comes through here and is exact. */
#pragma once

#include "chunk.h"

struct pile {
    struct sumac_cursor *cursor;
    struct chunk *chunks; /* newest first; the cursor is in that one */
    struct chunk *spare;  /* the largest that was emptied */
    size_t below;         /* the sum of `used` over all chunks but the newest */
    size_t holes;         /* over all chunks */
    size_t peak;
    const size_t *first_size; /* of its first chunk */

    /* Whether a block may be put in a hole, which a pile that has marks cannot allow. */
    bool reuses_holes;
    struct chunk *rover; /* where the last search for a hole ended; may be NULL */
    size_t rover_offset;
};

/* Sizes are from 1 to LARGEST_SIZE. */
void *pile_alloc(struct pile *pile, size_t size);

/* Whether the range is allocated from this pile. If not, the other two do nothing and say so. */
bool pile_holds(struct pile *pile, const void *block, size_t size);
bool pile_free(struct pile *pile, void *block, size_t size);
bool pile_resize(struct pile *pile, void *block, size_t size, size_t new_size);

/* The bytes under the top, wherever chunks begin and end; and freeing all above such a height. */
size_t pile_height(struct pile *pile);
void pile_cut_back(struct pile *pile, size_t to);

/* Makes sure of a first chunk. */
bool pile_reserve(struct pile *pile);

/* These give back every chunk that has no live block, and every chunk. */
void pile_collect(struct pile *pile);
void pile_destroy(struct pile *pile);

void pile_get_stats(struct pile *pile, struct sumac_allocator_stats *stats);
