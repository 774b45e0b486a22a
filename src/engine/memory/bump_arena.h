/* A bump allocator over a list of chunks. Each thread has one for its stack and one for its temp
 * memory, and only that thread touches them. A block that is freed out of order leaves a hole,
 * which is reclaimed when the top comes down to it. An empty arena keeps only its largest chunk.
 *
 * Between calls the top is in the cursor, which inlined code moves. The cursor's limit is never
 * above the peak, so every new peak takes the slow path and is recorded exactly. */
#pragma once

#include "chunk.h"

struct bump_arena {
    struct scratch_kind kind; /* first, so that its operations can find the arena */
    struct sumac_cursor *cursor;
    struct chunk *chunks; /* newest first; the cursor is in that one */
    struct chunk *spare;  /* the largest chunk that was emptied */
    size_t below;         /* the sum of `used` over all chunks but the newest */
    size_t holes;         /* over all chunks */
    size_t peak;
    const size_t *first_size; /* of its first chunk */

    /* Whether a block may be put in a hole. The stack cannot allow that, because of its marks. */
    bool reuses_holes;
    struct chunk *rover; /* where the last search for a hole ended; may be NULL */
    size_t rover_offset;
};

/* An empty arena, named for messages. */
struct bump_arena arena_make(const char *name, struct sumac_cursor *cursor,
                             const size_t *first_size);

/* Sizes are from 1 to LARGEST_SIZE. */
void *arena_alloc(struct bump_arena *arena, size_t size);

/* Whether the range is allocated from this arena. If it is not, freeing and resizing fail. */
bool arena_holds(struct bump_arena *arena, const void *block, size_t size);
bool arena_free(struct bump_arena *arena, void *block, size_t size);
bool arena_resize(struct bump_arena *arena, void *block, size_t size, size_t new_size);

/* The height is the number of bytes below the top, over all chunks. Truncating frees all above
 * one. */
size_t arena_height(struct bump_arena *arena);
void arena_truncate(struct bump_arena *arena, size_t to);

/* Gives the arena its first chunk, if it has none. */
bool arena_reserve(struct bump_arena *arena);

/* Zeroes what is above the top. Inlined code frees there, so that cannot be done at the time. */
void arena_wipe(struct bump_arena *arena);

/* Collecting frees the chunks that have no live block. Destroying frees all of them. */
void arena_collect(struct bump_arena *arena);
void arena_destroy(struct bump_arena *arena);

void arena_get_stats(struct bump_arena *arena, struct sumac_allocator_stats *stats);
