/* Chunks, and the cursors that move through them.
 *
 * A chunk is one internal block of the heap, from which scratch blocks are cut. It has a bit for
 * each granule, which is set if the granule is in a hole, meaning a free range. The bits are kept
 * apart from the memory, so that holes can be filled and poisoned. A chunk is guarded by its
 * owner's lock, if the owner has one. */
#pragma once

#include "checks.h"

#include <sumac/scratch.h>

#define NO_HOLE SIZE_MAX

struct chunk {
    struct chunk *next;
    char *base;   /* aligned to the granule */
    size_t size;  /* counted from base; a multiple of the granule */
    size_t used;  /* the offset of the top, if the owner is a bump allocator */
    size_t dirty; /* in frame memory, the highest that `used` has been since it was wiped */
    size_t holes; /* bytes in holes */
    struct frame_record *records; /* of its blocks; only in frame memory, while tracking */
    unsigned shift;               /* the granule is 1 << shift bytes */
    unsigned long bits[];
};

/* The size of the first chunk of each kind of scratch memory. No lock guards them, because they
 * change only while one thread is using the engine. */
struct first_sizes {
    size_t stack, temp, frame, solver;
};
extern INTERNAL struct first_sizes first_sizes;
#define DEFAULT_FIRST_SIZES                                                                        \
    { 256 * KB, 256 * KB, 1 * MB, 4 * MB }

/* Returns a chunk with no holes. It has `wanted` bytes, or `needed` bytes if that is more or
 * `wanted` cannot be had. The result is NULL if memory is exhausted.
 *
 * This can run the game's low-memory callback, which can call the engine. So the caller must hold
 * no lock, and must read its own state again afterwards. */
struct chunk *chunk_create(size_t needed, size_t wanted, size_t granule);

/* Destroys a chunk, which may be NULL, and those that follow it. */
void chunk_destroy_list(struct chunk *chunk);

/* How large the next chunk should be, for an owner that has outgrown `so_far` bytes. */
size_t chunk_next_size(size_t first_size, size_t so_far);

/* Returns the link that points to the chunk which holds the address, or the list's final NULL. */
struct chunk **chunk_find(struct chunk **list, const void *address);
size_t chunk_list_size(const struct chunk *chunk);

/* Whether a range is inside the chunk and has no hole in it. Sizes here are whole granules. */
bool chunk_is_allocated(const struct chunk *chunk, size_t offset, size_t size);

/* chunk_add_hole needs a range with no hole in it, and chunk_fill_hole needs a range that is all
 * hole. Otherwise they return false. */
bool chunk_add_hole(struct chunk *chunk, size_t offset, size_t size);
bool chunk_fill_hole(struct chunk *chunk, size_t offset, size_t size);

/* The offset of the first `size` bytes of hole at or after `from`, or NO_HOLE. */
size_t chunk_find_hole(const struct chunk *chunk, size_t from, size_t size);
size_t chunk_largest_hole(const struct chunk *chunk);

/* Lowers `used` to `offset`, or to the start of a hole that ends there. Holes above it vanish. */
void chunk_truncate(struct chunk *chunk, size_t offset);

/* The rest is the library's side of the cursors that <sumac/scratch.h> inlines. The atomics pair
 * with nothing. They are needed because statistics and the end of a frame touch other threads'
 * cursors.
 *
 * In a closed cursor no block fits under the limit, and no block ends at the top. So every inlined
 * call takes the slow path. */
#define CURSOR_CLOSED                                                                              \
    { .top = 1, .limit = 1 }

static inline uintptr_t cursor_top(const struct sumac_cursor *cursor) {
    return __atomic_load_n(&cursor->top, __ATOMIC_RELAXED);
}

static inline size_t cursor_room(const struct sumac_cursor *cursor) {
    uintptr_t top = cursor_top(cursor);
    uintptr_t limit = __atomic_load_n(&cursor->limit, __ATOMIC_RELAXED);
    return limit > top ? limit - top : 0;
}

static inline void cursor_set(struct sumac_cursor *cursor, const char *top, size_t room) {
    __atomic_store_n(&cursor->top, (uintptr_t)top, __ATOMIC_RELAXED);
    __atomic_store_n(&cursor->limit, (uintptr_t)top + room, __ATOMIC_RELAXED);
}

/* Closes any thread's cursor. Only the limit changes, because the cursor's thread may be reading or
 * storing the top at this moment. */
static inline void cursor_close(struct sumac_cursor *cursor) {
    __atomic_store_n(&cursor->limit, 0, __ATOMIC_RELAXED);
}

/* Closes the calling thread's own cursor. This resets the top too, so no block can be popped. */
static inline void cursor_reset(struct sumac_cursor *cursor) {
    *cursor = (struct sumac_cursor)CURSOR_CLOSED;
}
