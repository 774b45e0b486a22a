/* Macros, size arithmetic and the clock, for every part of the engine. */
#pragma once

#include <stdatomic.h>
#include <sumac/extend.h>
#include <sumac/heap.h>
#include <sumac/heaps.h>
#include <time.h>

/* For variables that several files share, so that they are reached without the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof *(array))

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

/* An allocator is never given a size of 0, so the caller's 0 counts as 1. */
static inline size_t nonzero(size_t size) {
    return size + !size;
}

/* ThreadSanitizer sees the engine's locks, but not its atomics, since the engine is not compiled
 * for it. These tell it of an atomic that orders the game's accesses or a block's free. Call the
 * first before the release, and the second after the acquire. */
void __tsan_release(void *address) __attribute__((weak));
void __tsan_acquire(void *address) __attribute__((weak));

static inline void announce_release(void *atomic) {
    if (__builtin_expect(__tsan_release != NULL, 0)) __tsan_release(atomic);
}

static inline void announce_acquire(void *atomic) {
    if (__builtin_expect(__tsan_acquire != NULL, 0)) __tsan_acquire(atomic);
}

static inline uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}
