/* The allocator interface: what the router's slots hold, and what a game can implement too.
 *
 * Blocks have no header, so the caller remembers each one's size. Every block is aligned to
 * SUMAC_BLOCK_ALIGNMENT. A size of 0 counts as 1, so NULL always means that memory ran out.
 * Freeing NULL does nothing. Each family of calls frees only what it allocated. */
#ifndef SUMAC_ALLOCATOR_H
#define SUMAC_ALLOCATOR_H

#include <sumac/engine_base.h>

SUMAC_BEGIN_C

#define SUMAC_BLOCK_ALIGNMENT 16

/* The value of a statistic that an allocator does not keep. */
#define SUMAC_NOT_APPLICABLE SIZE_MAX

/* In bytes. Later releases add fields only at the end. */
struct sumac_allocator_stats {
    size_t reserved;     /* held by the allocator, in use or not */
    size_t in_use;       /* in live blocks */
    size_t peak;         /* the most that has been in use */
    size_t largest_free; /* the largest block that needs no more to be reserved */
};

/* To write an allocator, make this the first member of your own struct. */
typedef struct sumac_allocator {
    const struct sumac_allocator_ops *ops;
} sumac_allocator;

/* No operation is given a size of 0, a size over PTRDIFF_MAX or a NULL block. Only the first two
 * are required. Later releases add operations only at the end. */
struct sumac_allocator_ops {
    size_t struct_size; /* sizeof(struct sumac_allocator_ops) */
    void *(*alloc)(sumac_allocator *self, size_t size);
    void (*free)(sumac_allocator *self, void *block, size_t size);

    /* How much a block that was given `size` bytes really holds. It is then freed or resized with
     * that as its size. */
    size_t (*capacity)(sumac_allocator *self, void *block, size_t size);

    /* Changes a block's size without moving it, or returns false and changes nothing. */
    bool (*resize)(sumac_allocator *self, void *block, size_t size, size_t new_size);

    /* What realloc does, for when `resize` cannot. Without it a block is allocated, copied and
     * freed. NULL leaves the block as it was. */
    void *(*move)(sumac_allocator *self, void *block, size_t size, size_t new_size);

    /* Sets the fields that apply; all start as SUMAC_NOT_APPLICABLE. */
    void (*get_stats)(sumac_allocator *self, struct sumac_allocator_stats *stats);
};

/* Blocks: freed with the size that they were allocated with. */
SUMAC_API void *sumac_block_alloc(sumac_allocator *allocator, size_t size)
    __attribute__((malloc, alloc_size(2)));
SUMAC_API void sumac_block_free(sumac_allocator *allocator, void *block, size_t size);

/* Blocks with a larger alignment. NULL if it is not a power of two. */
SUMAC_API void *sumac_block_alloc_aligned(sumac_allocator *allocator, size_t size,
                                          size_t alignment);
SUMAC_API void sumac_block_free_aligned(sumac_allocator *allocator, void *block, size_t size,
                                        size_t alignment);

/* Buffers: blocks that change size, all of whose capacity may be used. {NULL, 0} is empty. */
typedef struct sumac_buffer {
    void *data;
    size_t capacity;
} sumac_buffer;

/* An empty buffer if memory ran out. */
SUMAC_API sumac_buffer sumac_buffer_alloc(sumac_allocator *allocator, size_t size);

/* Keeps the contents, in place if it can. The buffer may be empty. False leaves it as it was. */
SUMAC_API bool sumac_buffer_resize(sumac_allocator *allocator, sumac_buffer *buffer, size_t size);

/* Leaves the buffer empty. */
SUMAC_API void sumac_buffer_free(sumac_allocator *allocator, sumac_buffer *buffer);

/* Blocks that remember their size, in 16 more bytes, for libraries whose hooks look like malloc.
 * Resizing NULL allocates, and a resize that fails leaves the block as it was. */
SUMAC_API void *sumac_allocator_malloc(sumac_allocator *allocator, size_t size);
SUMAC_API void *sumac_allocator_realloc(sumac_allocator *allocator, void *block, size_t size);
SUMAC_API void sumac_allocator_free(sumac_allocator *allocator, void *block);
SUMAC_API size_t sumac_allocator_size_of(const void *block);

/* Pass sizeof *stats. */
SUMAC_API void sumac_get_allocator_stats(sumac_allocator *allocator,
                                         struct sumac_allocator_stats *stats, size_t size);

/* The two hottest calls are inlined where the compiler optimises, and exported for the rest. */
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
