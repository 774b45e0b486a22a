/* Sumac's heap under its own names: allocating, giving memory back, running out of memory,
 * statistics and options. Every call is thread-safe.
 *
 * Sumac also defines libc's and C++'s names, unless it was built without its shims (-Dshims=false
 * in Meson, SUMAC_SHIMS=OFF in CMake). malloc and its relatives, and all 20 operators new and
 * delete, behave as glibc's and libstdc++'s do. These calls differ:
 *
 * - malloc_trim is sumac_trim, and ignores its padding.
 * - mallinfo and mallinfo2 set arena, ordblks, uordblks, fordblks and keepcost, for the whole heap.
 *   Their other fields are 0.
 * - malloc_stats and malloc_info print totals, under glibc's labels.
 * - mallopt accepts every parameter and changes nothing. Use the options in docs/options.md.
 *
 * docs/compatibility.md lists the other ways in which Sumac differs from glibc. */
#ifndef SUMAC_HEAP_H
#define SUMAC_HEAP_H

#include <sumac/base.h>

#ifdef SUMAC_DISABLE
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#endif

SUMAC_BEGIN_C

/* The statistics of all heaps together. The heap maps memory in pages of 8 MB or more, and cuts
 * each page into spans. A span is free, or holds one large block, or is a slab of small blocks.
 * Later releases add fields only at the end. */
struct sumac_heap_stats {
    size_t mapped;        /* bytes in the heap's pages, whether resident or not */
    size_t in_use;        /* bytes in live blocks, and in a few that other threads just freed */
    size_t in_spans;      /* bytes in slabs and large blocks, which the option `limit` counts */
    size_t peak_in_spans; /* the most that in_spans has been */
    size_t free_resident; /* free bytes that have not been given back to the kernel yet */
    size_t largest_free;  /* bytes in the largest free span */
    size_t metadata;      /* bytes in the heap's own records */

    /* How many pages, free spans and per-thread caches the heap has. */
    size_t pages;
    size_t free_spans;
    size_t thread_heaps;
    /* Bytes in the tracked blocks that are a tool's own (see sumac_begin_internal). in_use leaves
     * them out. */
    size_t internal;
};

/* The low-memory callback, which is asked to free memory when an allocation of `size` bytes is
 * about to fail. It runs inside that allocation, on the same thread. Return true to have the
 * allocation tried again, or false to let it fail. The callback is called again for as long as it
 * returns true and the allocation still fails.
 *
 * It may throw or end its thread, but must not leave by longjmp. An allocation that fails inside
 * the callback just fails. */
typedef bool sumac_low_memory_fn(size_t size, void *context);

#ifndef SUMAC_DISABLE

/* These behave as malloc, calloc, realloc, memalign, free and malloc_usable_size do in glibc.
 * Unless Sumac was built without its shims, they share a heap with malloc and free, so the two
 * families can be mixed.
 *
 * - Every block is aligned to at least 16 bytes. An alignment that is not a power of two is rounded
 *   up.
 * - A size of 0 gives a block, except that sumac_realloc(block, 0) frees the block.
 * - A failure returns NULL and sets errno to ENOMEM. sumac_free leaves errno alone. */
SUMAC_API void *sumac_malloc(size_t size) __attribute__((malloc, alloc_size(1)));
SUMAC_API void *sumac_calloc(size_t count, size_t size) __attribute__((malloc, alloc_size(1, 2)));
SUMAC_API void *sumac_realloc(void *block, size_t size) __attribute__((alloc_size(2)));
SUMAC_API void *sumac_aligned_alloc(size_t alignment, size_t size) __attribute__((malloc));
SUMAC_API void sumac_free(void *block);
SUMAC_API size_t sumac_usable_size(const void *block);

/* Makes a block hold `size` bytes without moving it, or returns false and changes nothing. A
 * tracked or tagged block never changes size in place, so for such a block the call succeeds only
 * with the size that the block already has. */
SUMAC_API bool sumac_resize_in_place(void *block, size_t size);

/* Makes the free memory that the calling thread has cached available to other threads. Call it
 * before a worker sleeps for a long time. */
SUMAC_API void sumac_collect_thread(void);

/* Gives nearly all free memory back to the kernel at once, as malloc_trim does. That includes the
 * caches of threads that are asleep or have ended, but not the memory that the option `reserve`
 * keeps. Returns whether any memory was given back. */
SUMAC_API bool sumac_trim(void);

/* Spends at most about `budget_ns` on purging, which is giving the kernel memory that has been free
 * for a while. A game that calls this every frame has no purging done inside its frees. */
SUMAC_API void sumac_housekeep(uint64_t budget_ns);

/* Sets the low-memory callback, or removes it if `callback` is NULL. A process has only one.
 *
 * The option `limit` is a hard cap on in_spans, so it can enforce a memory budget. An allocation
 * that would pass the cap first empties every cache, then asks the callback, and then fails. */
SUMAC_API void sumac_set_low_memory_callback(sumac_low_memory_fn *callback, void *context);

/* For an allocator that is built on Sumac and holds idle memory. When an allocation is about to
 * fail, `reclaim` is called on that thread to free the idle memory, before the low-memory callback
 * is asked. Adding a function twice is the same as adding it once. There is room for 8 functions
 * besides the engine's, and the call returns false when that room is used up. */
SUMAC_API bool sumac_add_reclaimer(void (*reclaim)(void));

/* Fills in the statistics of all heaps together. Pass sizeof *stats. */
SUMAC_API void sumac_get_heap_stats(struct sumac_heap_stats *stats, size_t size);

/* The library's version, such as "0.3.0". */
SUMAC_API const char *sumac_version(void);

/* Checks settings that are written as for SUMAC_OPTIONS, without applying them, as a game's
 * launcher or console might. Returns how many are wrong, and writes a line about each mistake in
 * `message`, which has room for `size` bytes. */
SUMAC_API int sumac_check_options(const char *settings, char *message, size_t size);

/* Writes a description of every option in `help`, which has room for `size` bytes. 8 KB is
 * enough. */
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

/* A program that links Sumac may define this string to set options. It has the syntax of
 * SUMAC_OPTIONS, and that variable overrides it:
 *
 *     const char sumac_default_options[] = "reserve=32M,limit=64M";
 */
SUMAC_API extern const char sumac_default_options[];

SUMAC_END_C

#endif
