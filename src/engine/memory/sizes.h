/* Size arithmetic that the engine's allocators share. */
#pragma once

#include <sumac/scratch.h>

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)
#define CACHE_LINE 64

/* Sizes up to this can be rounded, and have a header added, without overflow. */
#define LARGEST_SIZE ((size_t)PTRDIFF_MAX)

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline uintptr_t round_up(uintptr_t n, size_t step) {
    return (n + step - 1) & ~(uintptr_t)(step - 1);
}

/* The size that an allocator is given for a caller's. */
static inline size_t nonzero(size_t size) {
    return size + !size;
}
