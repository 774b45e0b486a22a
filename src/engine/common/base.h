/* What every part of the engine needs: macros, size arithmetic, the clock, memory for the engine's
 * own tables, and the copying of structs that grow from release to release. It has no state. */
#pragma once

#include <stdatomic.h>
#include <string.h>
#include <sumac/extend.h>
#include <sumac/heap.h>
#include <sumac/heaps.h>
#include <time.h>

/* Marks a variable that several files share, so that the code reaches it without going through the
 * GOT. */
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

/* ThreadSanitizer sees the engine's locks but not its atomics, since the engine is not compiled for
 * it. These functions tell it about an atomic that orders the game's accesses or a block's free.
 * Call announce_release before the release, and announce_acquire after the acquire. */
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

/* The bookkeeping functions allocate the engine's own tables. That memory takes no allocation
 * number and is in no dump, so a table that grows neither looks like a leak nor shifts the numbers
 * of a replay. Any allocation can run the game's low-memory callback, so the caller must hold no
 * lock. bookkeeping_alloc returns zeroed memory. */
static inline void *bookkeeping_alloc(size_t count, size_t size) {
    sumac_begin_internal();
    void *block = sumac_calloc(count, size);
    sumac_end_internal();
    return block;
}

static inline void *bookkeeping_resize(void *block, size_t count, size_t size) {
    if (count > SIZE_MAX / size) return NULL;
    sumac_begin_internal();
    block = sumac_realloc(block, count * size);
    sumac_end_internal();
    return block;
}

static inline char *bookkeeping_strdup(const char *text) {
    char *copy = bookkeeping_alloc(1, strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

/* Returns zeroed memory for something that the game asked for and can leak, so dumps do show it.
 * The engine keeps pointers to the block, so it comes from the default heap even if the thread has
 * set another. */
static inline void *lasting_alloc(size_t size) {
    /* sumac_calloc is faster than sumac_heap_calloc. */
    return sumac_current_heap() ? sumac_heap_calloc(NULL, 1, size) : sumac_calloc(1, size);
}

/* Copies a struct that gains fields from release to release, where the game's size may differ from
 * ours. Fields that `from` lacks are zeroed. If `from` is NULL, all fields are zeroed. */
static inline void versioned_write(void *into, size_t into_size, const void *from,
                                   size_t from_size) {
    memset(into, 0, into_size);
    if (from) memcpy(into, from, smaller(into_size, from_size));
}

/* Like versioned_write, for a struct that the game passes in. Returns false if the game was built
 * with a later header, and has set a field that this release does not know. */
static inline bool versioned_read(void *into, size_t into_size, const void *from,
                                  size_t from_size) {
    versioned_write(into, into_size, from, from_size);
    for (size_t i = into_size; from && i < from_size; i++)
        if (((const char *)from)[i]) return false;
    return true;
}
