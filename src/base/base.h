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
/* Put this on the declaration of a shared variable, so that code reaches it without the GOT. */
#define HIDDEN __attribute__((visibility("hidden")))
/* Put this on the definition of a variable that every call reads and few calls write. Such
 * variables then share a cache line and an OS page with each other, and with nothing that is often
 * written. The section's name must not begin with .data, or the linker would mix it with the other
 * variables. */
#define READ_MOSTLY __attribute__((section("sumac_read_mostly")))
/* Put this on a function that reads memory of unknown origin, which sanitizers would report. */
#define READS_ANYTHING __attribute__((no_sanitize("address", "thread")))
/* A word at any address, and of any declared type. */
typedef uintptr_t __attribute__((aligned(1), may_alias)) any_word;
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

/* For an atomic that orders nothing else. */
#define LOAD_RELAXED(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE_RELAXED(variable, value)                                                             \
    atomic_store_explicit(&(variable), value, memory_order_relaxed)
#define ADD_RELAXED(variable, value)                                                               \
    atomic_fetch_add_explicit(&(variable), value, memory_order_relaxed)
#define EXCHANGE_RELAXED(variable, value)                                                          \
    atomic_exchange_explicit(&(variable), value, memory_order_relaxed)

/* Raises an atomic variable to `value` if it is lower. The write is sequentially consistent. */
#define RAISE_TO(variable, value)                                                                  \
    do {                                                                                           \
        __typeof__((variable) + 0) raised_ = (value), seen_ = LOAD_RELAXED(variable);              \
        while (UNLIKELY(seen_ < raised_) &&                                                        \
               !atomic_compare_exchange_weak(&(variable), &seen_, raised_))                        \
            continue;                                                                              \
    } while (0)

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)
#define CACHE_LINE 64

/* 2^64 divided by the golden ratio: the usual multiplier for hashing. */
#define GOLDEN_RATIO_64 UINT64_C(0x9e3779b97f4a7c15)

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

/* Combines a value with a hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * GOLDEN_RATIO_64;
    return hash ^ hash >> 32;
}

/* The addresses from `start` up to, but not including, `end`. */
struct range {
    uintptr_t start, end;
};

/* Where an array or a pool gets its memory. */
struct mapper {
    void *(*map)(size_t size); /* zeroed and aligned to an OS page, or NULL */
    void (*unmap)(void *start, size_t size);
};

static inline void restore_errno(const int *saved) {
    errno = *saved;
}

/* Puts errno back when the enclosing scope ends. */
#define KEEP_ERRNO() int kept_errno __attribute__((cleanup(restore_errno), unused)) = errno

#if defined(__SANITIZE_THREAD__)
#define UNDER_TSAN 1
#elif defined(__has_feature)
#define UNDER_TSAN __has_feature(thread_sanitizer)
#else
#define UNDER_TSAN 0
#endif

/* A relaxed load of a word whose value is used only once. GCC never folds an atomic load into the
 * instruction that uses it, which would cost `free` 3 more instructions. So this is a plain load,
 * except under ThreadSanitizer. */
#define LOAD_FOLDED(word) (UNDER_TSAN ? __atomic_load_n(&(word), __ATOMIC_RELAXED) : (word))
