/* Compiler attributes and address arithmetic that every layer uses. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define EXPORT __attribute__((visibility("default")))
/* On the declaration of a shared variable, so that it is reached without the GOT. */
#define HIDDEN __attribute__((visibility("hidden")))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)
#define CACHE_LINE 64

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline bool is_power_of_two(size_t n) {
    return n && !(n & (n - 1));
}

static inline uintptr_t align_down(uintptr_t n, size_t alignment) {
    return n & ~(uintptr_t)(alignment - 1);
}

static inline uintptr_t align_up(uintptr_t n, size_t alignment) {
    return align_down(n + alignment - 1, alignment);
}

static inline void restore_errno(const int *saved) {
    errno = *saved;
}

/* Puts errno back when the enclosing scope ends. */
#define KEEP_ERRNO() int kept_errno __attribute__((cleanup(restore_errno), unused)) = errno
