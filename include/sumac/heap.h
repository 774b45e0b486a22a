/* Sumac's heap under its own names. Every call is thread-safe. */
#ifndef SUMAC_HEAP_H
#define SUMAC_HEAP_H

#include <sumac/base.h>

#ifdef SUMAC_DISABLE
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#endif

SUMAC_BEGIN_C

/* Later releases add fields only at the end. */
struct sumac_heap_stats {
    size_t mapped;        /* bytes in pages */
    size_t in_use;        /* in live blocks, with a few that other threads have just freed */
    size_t in_spans;      /* in slabs and large blocks: what the option `limit` counts */
    size_t peak_in_spans; /* the most that in_spans has been */
    size_t free_resident; /* free, and not given back to the kernel yet */
    size_t largest_free;  /* the largest free span */
    size_t metadata;      /* the heap's own descriptors */
    size_t pages;
    size_t free_spans;
    size_t thread_heaps;
    size_t internal; /* in tracked blocks that are a tool's own, which in_use leaves out */
};

/* Asked to free memory when an allocation of `size` bytes would fail. Return true to have it
 * tried again, false to let it fail. It must return or throw. An allocation that fails
 * inside it just fails. */
typedef bool sumac_low_memory_fn(size_t size, void *context);

#ifndef SUMAC_DISABLE

/* These behave as glibc's do. Unless Sumac was built without its shims, they are the same heap as
 * malloc and free. */
SUMAC_API void *sumac_malloc(size_t size) __attribute__((malloc, alloc_size(1)));
SUMAC_API void *sumac_calloc(size_t count, size_t size) __attribute__((malloc, alloc_size(1, 2)));
SUMAC_API void *sumac_realloc(void *block, size_t size) __attribute__((alloc_size(2)));
SUMAC_API void *sumac_aligned_alloc(size_t alignment, size_t size) __attribute__((malloc));
SUMAC_API void sumac_free(void *block);
SUMAC_API size_t sumac_usable_size(const void *block);

/* Makes a block hold `size` bytes without moving it, or returns false and changes nothing. For a
 * tracked or tagged block it succeeds only for the size that the block already has. */
SUMAC_API bool sumac_resize_in_place(void *block, size_t size);

/* Gives the calling thread's cached memory to the other threads. */
SUMAC_API void sumac_collect_thread(void);

/* Gives free memory to the kernel at once, as malloc_trim does. Returns whether there was any. */
SUMAC_API bool sumac_trim(void);

/* Does the purging that is due now, for about this long at most. A game that calls this every
 * frame has no purging done inside its frees. */
SUMAC_API void sumac_housekeep(uint64_t budget_ns);

/* There is one callback; NULL removes it. */
SUMAC_API void sumac_set_low_memory_callback(sumac_low_memory_fn *callback, void *context);

/* For allocators built on Sumac that hold idle memory: `reclaim` is called to free it, on the
 * thread whose allocation would fail, before the callback is. There is room for eight beside
 * the engine's, and it returns false when that is used up. */
SUMAC_API bool sumac_add_reclaimer(void (*reclaim)(void));

/* Pass sizeof *stats. */
SUMAC_API void sumac_get_heap_stats(struct sumac_heap_stats *stats, size_t size);

/* The library's version, such as "0.2.0". */
SUMAC_API const char *sumac_version(void);

/* Checks settings written as for SUMAC_OPTIONS and returns how many are wrong. `message` gets a
 * line for each. */
SUMAC_API int sumac_check_options(const char *settings, char *message, size_t size);

/* Describes every option in `help`. 8 KB is enough. */
SUMAC_API void sumac_describe_options(char *help, size_t size);

#else

#define sumac_malloc(size) malloc(size)
#define sumac_calloc(count, size) calloc(count, size)
#define sumac_realloc(block, size) realloc(block, size)
#define sumac_aligned_alloc(alignment, size) memalign(alignment, size)
#define sumac_free(block) free(block)

static inline size_t sumac_usable_size(const void *block) {
    return malloc_usable_size((void *)block);
}

static inline bool sumac_resize_in_place(void *block, size_t size) {
    return block && size <= malloc_usable_size(block);
}

static inline void sumac_collect_thread(void) {}

static inline bool sumac_trim(void) {
    return malloc_trim(0) != 0;
}

static inline void sumac_housekeep(uint64_t budget_ns) {
    (void)budget_ns;
}

static inline void sumac_set_low_memory_callback(sumac_low_memory_fn *callback, void *context) {
    (void)callback, (void)context;
}

static inline bool sumac_add_reclaimer(void (*reclaim)(void)) {
    (void)reclaim;
    return true;
}

static inline void sumac_get_heap_stats(struct sumac_heap_stats *stats, size_t size) {
    memset(stats, 0, size);
}

static inline const char *sumac_version(void) {
    return "disabled";
}

static inline int sumac_check_options(const char *settings, char *message, size_t size) {
    (void)settings;
    if (size) *message = '\0';
    return 0;
}

static inline void sumac_describe_options(char *help, size_t size) {
    if (size) *help = '\0';
}

#endif

/* A program that links Sumac may define this, in the syntax of SUMAC_OPTIONS, which overrides it:
 *     const char sumac_default_options[] = "track=1"; */
SUMAC_API extern const char sumac_default_options[];

SUMAC_END_C

#endif
