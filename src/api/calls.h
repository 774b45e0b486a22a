/* malloc, free and the related calls, with glibc's rules for errno and odd sizes. Every public name
 * inlines one of these. The slow paths in calls.c go by the level and the block, and deal with
 * failure. */
#pragma once

#include "api/fast_heaps.h"
#include "track/track.h"

#include <string.h>

#define CALLER __builtin_return_address(0)

/* The slow paths. */
void *api_alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                const void *caller);
void api_release(void *block, size_t size, enum track_kind kind, const void *caller);
void *api_resize(void *block, size_t size, const void *caller);

size_t api_usable_size(const void *block);
bool api_resize_in_place(void *block, size_t size);

ALWAYS_INLINE void *api_malloc(size_t size) {
    void *block = heap_try_shortcut(fast_heaps.malloc, size);
    return LIKELY(block) ? block : api_alloc(size, HEAP_ALIGNMENT, false, TRACK_MALLOC, CALLER);
}

/* `size` is what the caller claims, or TRACK_NO_SIZE. Only the tracker looks at it. */
ALWAYS_INLINE void api_free(void *block, size_t size) {
    if (UNLIKELY(!heap_try_free(fast_heaps.malloc, block)) && block)
        api_release(block, size, TRACK_MALLOC, CALLER);
}

/* A product that overflows becomes a size that no heap can give. */
ALWAYS_INLINE size_t api_product(size_t count, size_t size) {
    size_t product;
    return UNLIKELY(__builtin_mul_overflow(count, size, &product)) ? SIZE_MAX : product;
}

ALWAYS_INLINE void *api_calloc(size_t count, size_t size) {
    size = api_product(count, size);
    void *block = heap_try_shortcut(fast_heaps.malloc, size);
    if (UNLIKELY(!block)) return api_alloc(size, HEAP_ALIGNMENT, true, TRACK_MALLOC, CALLER);
    return memset(block, 0, size);
}

ALWAYS_INLINE void *api_realloc(void *block, size_t size) {
    return block ? api_resize(block, size, CALLER) : api_malloc(size);
}

/* Like glibc, rounds an alignment up to a power of two. */
ALWAYS_INLINE void *api_memalign(size_t alignment, size_t size) {
    if (UNLIKELY(!is_power_of_two(alignment))) {
        if (alignment > PTRDIFF_MAX) return errno = EINVAL, NULL;
        alignment = (size_t)2 << (63 - __builtin_clzll(alignment | 1));
    }
    void *block = heap_try_shortcut_aligned(fast_heaps.malloc, size, alignment);
    if (LIKELY(block)) return block;
    return api_alloc(size, max_size(alignment, HEAP_ALIGNMENT), false, TRACK_MALLOC, CALLER);
}
