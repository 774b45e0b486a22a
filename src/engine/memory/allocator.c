/* The calls that work over any allocator: blocks, aligned blocks, buffers and malloc-like
 * blocks. */
#define SUMAC_DETAIL_INLINE /* this file has the exported copies */
#include "../common/base.h"

#include <string.h>
#include <sumac/allocator.h>

/* An optional operation, or NULL if the allocator lacks it or was compiled before it existed. */
#define OPTIONAL_OP(allocator, name)                                                               \
    ((allocator)->ops->struct_size > offsetof(struct sumac_allocator_ops, name)                    \
         ? (allocator)->ops->name                                                                  \
         : NULL)

/* The word before an aligned block holds the block's offset in its allocation. The word before a
 * malloc-like block holds the block's size. */
static size_t *word_before(const void *block) {
    return (size_t *)block - 1;
}

void *sumac_block_alloc_aligned(sumac_allocator *allocator, size_t size, size_t alignment) {
    if (!alignment || alignment & (alignment - 1)) return NULL;
    if (alignment <= SUMAC_BLOCK_ALIGNMENT) return sumac_block_alloc(allocator, size);
    if (__builtin_add_overflow(nonzero(size), alignment, &size)) return NULL;
    char *start = sumac_block_alloc(allocator, size);
    if (!start) return NULL;
    size_t offset = alignment - ((uintptr_t)start & (alignment - 1));
    *word_before(start + offset) = offset;
    return start + offset;
}

void sumac_block_free_aligned(sumac_allocator *allocator, void *block, size_t size,
                              size_t alignment) {
    if (block && alignment > SUMAC_BLOCK_ALIGNMENT)
        sumac_block_free(allocator, (char *)block - *word_before(block), nonzero(size) + alignment);
    else
        sumac_block_free(allocator, block, size);
}

static sumac_buffer as_buffer(sumac_allocator *allocator, void *block, size_t size) {
    if (!block) return (sumac_buffer){NULL, 0};
    if (OPTIONAL_OP(allocator, capacity)) size = allocator->ops->capacity(allocator, block, size);
    return (sumac_buffer){block, size};
}

sumac_buffer sumac_buffer_alloc(sumac_allocator *allocator, size_t size) {
    if (size > LARGEST_SIZE) return (sumac_buffer){NULL, 0};
    size = nonzero(size);
    return as_buffer(allocator, allocator->ops->alloc(allocator, size), size);
}

/* Returns the block's new address, or NULL with nothing changed. */
static void *resize_or_move(sumac_allocator *allocator, void *block, size_t size, size_t new_size) {
    if (new_size > LARGEST_SIZE) return NULL;
    if (!block) return allocator->ops->alloc(allocator, new_size);
    if (new_size == size) return block;
    if (OPTIONAL_OP(allocator, resize) && allocator->ops->resize(allocator, block, size, new_size))
        return block;
    if (OPTIONAL_OP(allocator, move)) return allocator->ops->move(allocator, block, size, new_size);
    void *moved = allocator->ops->alloc(allocator, new_size);
    if (!moved) return NULL;
    memcpy(moved, block, smaller(size, new_size));
    allocator->ops->free(allocator, block, size);
    return moved;
}

bool sumac_buffer_resize(sumac_allocator *allocator, sumac_buffer *buffer, size_t size) {
    size = nonzero(size);
    void *block = resize_or_move(allocator, buffer->data, buffer->capacity, size);
    if (block) *buffer = as_buffer(allocator, block, size);
    /* A buffer that could not move to a smaller block still holds what was asked for. */
    return block || size <= buffer->capacity;
}

void sumac_buffer_free(sumac_allocator *allocator, sumac_buffer *buffer) {
    sumac_block_free(allocator, buffer->data, buffer->capacity);
    *buffer = (sumac_buffer){NULL, 0};
}

enum { SIZE_HEADER = SUMAC_BLOCK_ALIGNMENT };

size_t sumac_allocator_size_of(const void *block) {
    return block ? *word_before(block) : 0;
}

void *sumac_allocator_malloc(sumac_allocator *allocator, size_t size) {
    return sumac_allocator_realloc(allocator, NULL, size);
}

void *sumac_allocator_realloc(sumac_allocator *allocator, void *block, size_t size) {
    if (size > LARGEST_SIZE) return NULL;
    char *start = resize_or_move(allocator, block ? (char *)block - SIZE_HEADER : NULL,
                                 SIZE_HEADER + sumac_allocator_size_of(block), SIZE_HEADER + size);
    if (!start) return NULL;
    *word_before(start + SIZE_HEADER) = size;
    return start + SIZE_HEADER;
}

void sumac_allocator_free(sumac_allocator *allocator, void *block) {
    if (!block) return;
    sumac_block_free(allocator, (char *)block - SIZE_HEADER, SIZE_HEADER + *word_before(block));
}

void sumac_get_allocator_stats(sumac_allocator *allocator, struct sumac_allocator_stats *stats,
                               size_t size) {
    struct sumac_allocator_stats known;
    memset(&known, 0xff, sizeof known);
    if (OPTIONAL_OP(allocator, get_stats)) allocator->ops->get_stats(allocator, &known);
    /* Fields from a later release's header read as SUMAC_NOT_APPLICABLE too. */
    memset(stats, 0xff, size);
    memcpy(stats, &known, smaller(size, sizeof known));
}
