/* A bump allocator over a list of chunks. Each thread has one for its stack and one for its temp
 * memory, and only that thread touches them. A block that is freed out of order leaves a hole,
 * which is reclaimed when the top comes down to it. An empty arena keeps only its largest chunk.
 *
 * Between calls, the top is in the cursor, which the game's inlined code moves. The cursor's limit
 * never allows more in use than `peak`, so every new peak takes the slow path and is recorded
 * exactly. */
#pragma once

#include "chunk.h"

struct bump_arena {
    struct scratch_kind kind; /* first, so that its operations can find the arena */
    struct sumac_cursor *cursor;
    struct chunk *chunks; /* newest first; the cursor points into the newest */
    struct chunk *spare;  /* the largest chunk that was emptied */
    size_t below;         /* the sum of `used` over all chunks but the newest */
    size_t holes;         /* the bytes in holes, over all chunks */
    size_t peak;
    const size_t *first_size; /* points to the size of the arena's first chunk */

    /* Whether a block may be put in a hole. The stack cannot allow that, because releasing a mark
     * would miss a new block that lay below the mark. */
    bool reuses_holes;
    struct chunk *rover; /* where the last search for a hole ended; may be NULL */
    size_t rover_offset;
};

/* Returns an empty arena. `name` is used in messages. */
struct bump_arena arena_make(const char *name, struct sumac_cursor *cursor,
                             const size_t *first_size);

/* Sizes are from 1 to LARGEST_SIZE. */
void *arena_alloc(struct bump_arena *arena, size_t size);

/* arena_holds says whether the range is allocated from this arena. If it is not, arena_free and
 * arena_resize return false. */
bool arena_holds(struct bump_arena *arena, const void *block, size_t size);
bool arena_free(struct bump_arena *arena, void *block, size_t size);
bool arena_resize(struct bump_arena *arena, void *block, size_t size, size_t new_size);

/* The height is the number of bytes below the top, over all chunks. arena_truncate frees everything
 * above the height `to`. */
size_t arena_height(struct bump_arena *arena);
void arena_truncate(struct bump_arena *arena, size_t to);

/* Gives the arena its first chunk, if it has none. */
bool arena_reserve(struct bump_arena *arena);

/* Zeroes the memory above the top. The game's inlined code frees blocks there, so they cannot be
 * zeroed as they are freed. */
void arena_wipe(struct bump_arena *arena);

/* arena_collect frees the chunks that have no live block. arena_destroy frees all chunks. */
void arena_collect(struct bump_arena *arena);
void arena_destroy(struct bump_arena *arena);

void arena_get_stats(struct bump_arena *arena, struct sumac_allocator_stats *stats);
