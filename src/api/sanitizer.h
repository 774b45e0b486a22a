/* Steps aside for a sanitizer that has a malloc of its own, as ASan, LSan, TSan and MSan do. The
 * fast paths are then never opened, and each slow path hands its call to the sanitizer.
 *
 * The call is handed over by a tail call, with nothing else done first, for 3 reasons:
 *
 * - A sanitizer allocates before its own wrappers of libc can be used.
 * - It walks the stack by frame pointers, which Sumac's frames lack.
 * - It judges a block by its caller. For example, the loader's blocks are not leaks. */
#pragma once

#include "heap/heap.h"

/* Every sanitizer exports its functions under these names too, wherever it is linked. */
#define FROM_SANITIZER EXPORT __attribute__((weak))
FROM_SANITIZER void *__interceptor_malloc(size_t size);
FROM_SANITIZER void *__interceptor_calloc(size_t count, size_t size);
FROM_SANITIZER void *__interceptor_realloc(void *block, size_t size);
FROM_SANITIZER void *__interceptor_reallocarray(void *block, size_t count, size_t size);
FROM_SANITIZER void *__interceptor_memalign(size_t alignment, size_t size);
FROM_SANITIZER void *__interceptor_aligned_alloc(size_t alignment, size_t size);
FROM_SANITIZER int __interceptor_posix_memalign(void **out, size_t alignment, size_t size);
FROM_SANITIZER char *__interceptor_strdup(const char *text);
FROM_SANITIZER void __interceptor_free(void *block);
FROM_SANITIZER size_t __interceptor_malloc_usable_size(const void *block);

/* SUMAC_CHECKS_ITSELF is for the builds in which a sanitizer checks Sumac's own heap. */
ALWAYS_INLINE bool sanitizer_has_heap(void) {
#ifdef SUMAC_CHECKS_ITSELF
    return false;
#else
    return UNLIKELY(__interceptor_malloc != NULL);
#endif
}

/* If a sanitizer has the heap, calls its function `name`, and returns the result from the enclosing
 * function. */
#define LEAVE_TO_SANITIZER(name, ...)                                                              \
    do {                                                                                           \
        if (sanitizer_has_heap() && __interceptor_##name)                                          \
            return __interceptor_##name(__VA_ARGS__);                                              \
    } while (0)

/* For api_alloc, whose arguments no longer say which function the game called. */
ALWAYS_INLINE void *sanitizer_alloc(size_t size, size_t alignment, bool zeroed) {
    if (zeroed) return __interceptor_calloc(1, size);
    return alignment > HEAP_ALIGNMENT ? __interceptor_memalign(alignment, size)
                                      : __interceptor_malloc(size);
}
