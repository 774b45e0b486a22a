/* The engine's allocator interface. The router's slots hold these allocators, and a game can write
 * its own. Get one from sumac_router_get or sumac_frame_allocator. It needs libsumac-engine.
 *
 * Four families of calls work over any allocator:
 *
 *     sumac_block_alloc           the caller remembers the size, so the block has no header
 *     sumac_block_alloc_aligned   likewise, with a larger alignment
 *     sumac_buffer_alloc          reports its real capacity, and grows in place when it can
 *     sumac_allocator_malloc      remembers its size, for hooks that look like malloc
 *
 * Free a block with the family and the allocator that made it. Every block is aligned to
 * SUMAC_BLOCK_ALIGNMENT. A size of 0 counts as 1, so NULL means that memory ran out. Freeing NULL
 * does nothing. A call is as thread-safe as its allocator: see enum sumac_slot. */
#ifndef SUMAC_ALLOCATOR_H
#define SUMAC_ALLOCATOR_H

#include <sumac/engine_base.h>

SUMAC_BEGIN_C

/* Every allocator aligns its blocks to this many bytes, and so must one that a game writes. */
#define SUMAC_BLOCK_ALIGNMENT 16

/* The value of a statistic that an allocator does not keep. */
#define SUMAC_NOT_APPLICABLE SIZE_MAX

/* An allocator's statistics, in bytes. Later releases add fields only at the end. */
struct sumac_allocator_stats {
    size_t reserved;     /* held by the allocator, in use or not */
    size_t in_use;       /* in live blocks */
    size_t peak;         /* the most that has been in use */
    size_t largest_free; /* the largest block that fits in what is already reserved */
};

/* To write an allocator, make this the first member of your own struct, and point `ops` at your
 * operations. sumac_router_set puts it in one thread's slot, and sumac_memory_init makes it every
 * thread's default. */
typedef struct sumac_allocator {
    const struct sumac_allocator_ops *ops;
} sumac_allocator;

/* Only struct_size, alloc and free are required, and all four families of calls then work. No
 * operation is given a size of 0, a size over PTRDIFF_MAX or a NULL block. Later releases add
 * operations only at the end. */
struct sumac_allocator_ops {
    size_t struct_size; /* sizeof(struct sumac_allocator_ops) */

    /* `alloc` returns NULL if memory ran out. `free` is given the block's size. */
    void *(*alloc)(sumac_allocator *self, size_t size);
    void (*free)(sumac_allocator *self, void *block, size_t size);

    /* Returns how many bytes a block really holds, given the `size` that it was allocated with. The
     * block is then freed or resized with that capacity as its size. */
    size_t (*capacity)(sumac_allocator *self, void *block, size_t size);

    /* Changes a block's size without moving it, or returns false and changes nothing. */
    bool (*resize)(sumac_allocator *self, void *block, size_t size, size_t new_size);

    /* Moves a block as realloc does, when `resize` has failed or is missing. On failure it returns
     * NULL and leaves the block as it was. Without this operation, the engine allocates, copies and
     * frees. */
    void *(*move)(sumac_allocator *self, void *block, size_t size, size_t new_size);

    /* Sets the statistics that this allocator keeps. All start as SUMAC_NOT_APPLICABLE. */
    void (*get_stats)(sumac_allocator *self, struct sumac_allocator_stats *stats);
};

/* These allocate and free a block with no header. Free it with the size that it was allocated
 * with. */
SUMAC_API void *sumac_block_alloc(sumac_allocator *allocator, size_t size)
    __attribute__((malloc, alloc_size(2)));
SUMAC_API void sumac_block_free(sumac_allocator *allocator, void *block, size_t size);

/* These allocate and free a block with a larger alignment, which costs `alignment` more bytes. Free
 * it with the same size and alignment. The result is NULL if `alignment` is not a power of two. */
SUMAC_API void *sumac_block_alloc_aligned(sumac_allocator *allocator, size_t size,
                                          size_t alignment);
SUMAC_API void sumac_block_free_aligned(sumac_allocator *allocator, void *block, size_t size,
                                        size_t alignment);

/* A block that can change size. All of its `capacity` may be used. {NULL, 0} is an empty buffer. */
typedef struct sumac_buffer {
    void *data;
    size_t capacity;
} sumac_buffer;

/* Returns a buffer of at least `size` bytes, or an empty buffer if memory ran out. */
SUMAC_API sumac_buffer sumac_buffer_alloc(sumac_allocator *allocator, size_t size);

/* Makes the buffer hold at least `size` bytes, and keeps its contents. It stays in place if it can,
 * and may be empty to start with. If memory ran out, this returns false and changes nothing. */
SUMAC_API bool sumac_buffer_resize(sumac_allocator *allocator, sumac_buffer *buffer, size_t size);

/* Frees the buffer's memory, and leaves the buffer empty. */
SUMAC_API void sumac_buffer_free(sumac_allocator *allocator, sumac_buffer *buffer);

/* These work like malloc, realloc and free, for libraries whose hooks pass no size. Each block
 * keeps its size in 16 more bytes. Resizing NULL allocates, resizing to 0 does not free, and a
 * resize that fails leaves the block as it was. */
SUMAC_API void *sumac_allocator_malloc(sumac_allocator *allocator, size_t size);
SUMAC_API void *sumac_allocator_realloc(sumac_allocator *allocator, void *block, size_t size);
SUMAC_API void sumac_allocator_free(sumac_allocator *allocator, void *block);

/* The size that was asked for a block of sumac_allocator_malloc, or 0 for NULL. */
SUMAC_API size_t sumac_allocator_size_of(const void *block);

/* Fills in the allocator's statistics. Pass sizeof *stats. For Sumac's own allocators they cover:
 *
 * - stack and temp: the calling thread, with sizes rounded up to 16 bytes.
 * - frame: all threads and all counts of frames, with sizes rounded up to 16 bytes.
 * - solver: all threads, with sizes rounded up to 256 bytes.
 * - heap: all of malloc, less scratch and debug memory. `peak` counts whole slabs, and any
 *   quarantine.
 * - an allocator over one heap: that heap. `reserved` and `peak` count whole slabs, and there is no
 *   `largest_free`.
 * - debug: all threads. It keeps only `in_use` and `peak`. */
SUMAC_API void sumac_get_allocator_stats(sumac_allocator *allocator,
                                         struct sumac_allocator_stats *stats, size_t size);

/* The rest is not for direct use. The two most frequent calls are inlined in an optimised build,
 * and the library exports them for other builds. */
#ifndef SUMAC_DETAIL_INLINE
#define SUMAC_DETAIL_INLINE extern __inline__ __attribute__((gnu_inline))
#endif

SUMAC_DETAIL_INLINE void *sumac_block_alloc(sumac_allocator *allocator, size_t size) {
    if (size > PTRDIFF_MAX) return NULL;
    return allocator->ops->alloc(allocator, size ? size : 1);
}

SUMAC_DETAIL_INLINE void sumac_block_free(sumac_allocator *allocator, void *block, size_t size) {
    if (size - 1 >= PTRDIFF_MAX) size = size ? PTRDIFF_MAX : 1;
    if (block) allocator->ops->free(allocator, block, size);
}

SUMAC_END_C

#endif
