/* libc's names for allocating and freeing. They behave as glibc's do: blocks are aligned to 16
 * bytes, malloc(0) gives a block, realloc(p, 0) frees p, a failure sets ENOMEM, and free leaves
 * errno alone. */
#include "shim/allocation.h"

#include "api/calls.h"
#include "api/foreign.h"
#include "api/mode.h"
#include "api/sanitizer.h"
#include "os/elf/dynamic_loader.h"
#include "os/elf/symbols.h"
#include "os/map.h"

/* This file does not include <malloc.h> or <stdlib.h>, whose attributes and parameter names are
 * glibc's. Each function is static and its public names are aliases, so that its own address is
 * known even when a public name is bound to another library. */
#define NAME(name, function)                                                                       \
    EXPORT extern __typeof__(function)(name) __attribute__((alias(#function)))

/* Aligned so that a fast path spans as few cache lines as it can. */
#define FAST_PATH __attribute__((aligned(CACHE_LINE)))

static FAST_PATH void *our_malloc(size_t size) {
    return api_malloc(size);
}

static FAST_PATH void our_free(void *block) {
    api_free(block, TRACK_NO_SIZE);
}

static FAST_PATH void *our_calloc(size_t count, size_t size) {
    return api_calloc(count, size);
}

static FAST_PATH void *our_realloc(void *block, size_t size) {
    return api_realloc(block, size);
}

/* A sanitizer has a report for each bad argument to the next three functions, so it must be given
 * their arguments unchanged. None of the three checks for a sanitizer on its fast path. */

static void *our_memalign(size_t alignment, size_t size) {
    if (UNLIKELY(!is_power_of_two(alignment))) LEAVE_TO_SANITIZER(memalign, alignment, size);
    return api_memalign(alignment, size);
}

ALWAYS_INLINE void *alloc_aligned_slowly(size_t alignment, size_t size) {
    return api_alloc(size, max_size(alignment, HEAP_ALIGNMENT), false, TRACK_MALLOC, CALLER);
}

/* glibc rounded a bad alignment up until 2.38, and refuses it since. */
static void *our_aligned_alloc(size_t alignment, size_t size) {
    bool is_valid = is_power_of_two(alignment);
    void *block = is_valid ? heap_try_shortcut_aligned(fast_heaps.malloc, size, alignment) : NULL;
    if (LIKELY(block)) return block;
    LEAVE_TO_SANITIZER(aligned_alloc, alignment, size);
    if (is_valid) return alloc_aligned_slowly(alignment, size);
    return os_glibc_is_at_least(38) ? errno = EINVAL, NULL : api_memalign(alignment, size);
}

static int our_posix_memalign(void **out, size_t alignment, size_t size) {
    bool is_valid = is_power_of_two(alignment) && alignment >= sizeof(void *);
    void *block = is_valid ? heap_try_shortcut_aligned(fast_heaps.malloc, size, alignment) : NULL;
    if (UNLIKELY(!block)) {
        LEAVE_TO_SANITIZER(posix_memalign, out, alignment, size);
        if (!is_valid) return EINVAL;
        if (!(block = alloc_aligned_slowly(alignment, size))) return ENOMEM;
    }
    *out = block;
    return 0;
}

static void *our_valloc(size_t size) {
    return api_memalign(os_page_size(), size);
}

static void *our_pvalloc(size_t size) {
    return api_memalign(os_page_size(), size > PTRDIFF_MAX ? size : align_up(size, os_page_size()));
}

static size_t our_usable_size(void *block) {
    return api_usable_size(block);
}

NAME(malloc, our_malloc);
NAME(free, our_free);
NAME(cfree, our_free);
NAME(calloc, our_calloc);
NAME(realloc, our_realloc);
NAME(memalign, our_memalign);
NAME(aligned_alloc, our_aligned_alloc);
NAME(posix_memalign, our_posix_memalign);
NAME(valloc, our_valloc);
NAME(pvalloc, our_pvalloc);
NAME(malloc_usable_size, our_usable_size);
NAME(__libc_malloc, our_malloc);
NAME(__libc_free, our_free);
NAME(__libc_calloc, our_calloc);
NAME(__libc_realloc, our_realloc);
NAME(__libc_memalign, our_memalign);
NAME(__libc_valloc, our_valloc);
NAME(__libc_pvalloc, our_pvalloc);

/* A game that has its own malloc, free and realloc expects the next three functions to use them.
 * The three are weak because games that predate them bring their own definitions. */

EXPORT __attribute__((weak)) void *reallocarray(void *block, size_t count, size_t size) {
    size_t total;
    if (UNLIKELY(__builtin_mul_overflow(count, size, &total))) {
        LEAVE_TO_SANITIZER(reallocarray, block, count, size);
        return errno = ENOMEM, NULL;
    }
    return shim_owns_malloc() ? api_realloc(block, total) : realloc(block, total);
}

EXPORT __attribute__((weak)) void free_sized(void *block, size_t size) {
    if (shim_owns_malloc())
        api_free(block, size);
    else
        free(block);
}

EXPORT __attribute__((weak)) void free_aligned_sized(void *block, size_t alignment, size_t size) {
    (void)alignment;
    if (shim_owns_malloc())
        api_free(block, size);
    else
        free(block);
}

bool shim_owns_malloc(void) {
    static _Atomic int known; /* relaxed: every thread finds the same. 1 for no, 2 for yes */
    int answer = atomic_load_explicit(&known, memory_order_relaxed);
    if (UNLIKELY(!answer)) {
        /* In a program that is not position-independent, malloc's address is that of a PLT stub. */
        void *volatile bound = malloc;
        answer = 1 + (bound == our_malloc || os_first_definition("malloc") == our_malloc);
        atomic_store_explicit(&known, answer, memory_order_relaxed);
    }
    return answer == 2;
}

/* A plugin loaded with RTLD_DEEPBIND looks in libc before it looks in the program, and would pass
 * Sumac's blocks to glibc's free. So this points libc's dynamic symbols for these names at Sumac.
 * Nothing about dlopen is changed. */
__attribute__((constructor(101))) static void redirect_libc(void) {
    const struct os_redirection names[] = {
        {"malloc", our_malloc},
        {"free", our_free},
        {"cfree", our_free},
        {"calloc", our_calloc},
        {"realloc", our_realloc},
        {"memalign", our_memalign},
        {"aligned_alloc", our_aligned_alloc},
        {"posix_memalign", our_posix_memalign},
        {"valloc", our_valloc},
        {"pvalloc", our_pvalloc},
        {"malloc_usable_size", our_usable_size},
    };
    /* If Sumac was itself loaded with RTLD_DEEPBIND, its own references to malloc are bound to
     * itself, but it is not the program's malloc. It must then change nothing. */
    if (api_has_stepped_aside() || os_first_definition("malloc") != our_malloc) return;
    track_note_process_malloc();
    foreign_find_glibc();
    os_redirect_libc(names, COUNT_OF(names));
}
