/* Heaps that a game creates, for blocks that die together, such as a level's. One call destroys a
 * heap and frees every block in it. No other block is mixed in, so the memory goes back whole.
 * Heaps work at every level of tracking, `off` included, and need only libsumac. <sumac/heaps.hpp>
 * has the C++ classes.
 *
 * - Every call is thread-safe, and any thread may allocate from any heap.
 * - The ordinary free, delete and realloc work on a heap's blocks, on any thread. A resized block
 *   stays in its heap.
 * - Wherever a heap is asked for, NULL means the default heap.
 * - Heaps are shown by name in `sumac stats`, `top`, dumps and reports. There, destroying a heap
 *   counts as freeing each of its blocks.
 * - Passing a destroyed heap to any call ends the program with a message, at every level.
 *
 * libc cannot free a heap whole, so none of this exists with SUMAC_DISABLE. */
#ifndef SUMAC_HEAPS_H
#define SUMAC_HEAPS_H

#include <sumac/base.h>

#ifndef SUMAC_DISABLE

SUMAC_BEGIN_C

/* An opaque handle to a heap. */
typedef struct sumac_heap sumac_heap;

/* The memory that one heap is using, in bytes. Later releases add fields only at the end. */
struct sumac_heap_usage {
    size_t in_use; /* in live blocks, with a few that other threads have just freed */
    /* In the heap's whole slabs and large blocks, with the headers of any tracked blocks. This is
     * what the limit counts. */
    size_t in_spans;
    size_t peak_in_spans; /* the most that in_spans has been */
    size_t limit;         /* 0 if there is no limit */
};

/* Creates an empty heap. The first 63 bytes of `name` are copied. Returns NULL, with errno set to
 * ENOMEM, if memory is exhausted or there are 16,383 heaps already. */
SUMAC_API sumac_heap *sumac_heap_create(const char *name);

/* Destroys the heap and frees every block in it, without running any destructor. Passing NULL does
 * nothing. No thread may be using the heap or its blocks. Destroying a heap twice, or while a
 * thread has it set, ends the program with a message.
 *
 * At the level `full`, Sumac warns if a live block or a global still points into the heap, and
 * names the sites of both. That warning never aborts, since such a pointer is often harmless. A
 * later use of the memory is explained like any use after free. */
SUMAC_API void sumac_heap_destroy(sumac_heap *heap);

/* These behave as malloc, calloc and memalign do, but allocate from `heap`, whichever heap the
 * thread has set. */
SUMAC_API void *sumac_heap_alloc(sumac_heap *heap, size_t size)
    __attribute__((malloc, alloc_size(2)));
SUMAC_API void *sumac_heap_calloc(sumac_heap *heap, size_t count, size_t size)
    __attribute__((malloc, alloc_size(2, 3)));
SUMAC_API void *sumac_heap_aligned_alloc(sumac_heap *heap, size_t alignment, size_t size)
    __attribute__((malloc));

/* Sends this thread's plain malloc and new to `heap`, so that unchanged code allocates there.
 * Returns the heap that was set before, which the caller should restore afterwards.
 *
 * The set heap gets:
 *
 * - the blocks of the game and its middleware, SDL included;
 * - what std::string, strdup, strndup, wcsdup, asprintf, getline and realpath return to that code.
 *
 * These blocks stay in the default heap, so the game must still free or close them:
 *
 * - all else that libc, the loader and the C++ runtime allocate: streams and their buffers,
 *   locales, TLS, exceptions and their messages, vasprintf's result and an ostringstream's buffer;
 * - the blocks of a graphics driver, or of a known system library such as X11, Wayland, ALSA or
 *   PulseAudio;
 * - the blocks of Sumac's engine, apart from its heap slot;
 * - what is allocated between sumac_begin_internal and sumac_end_internal.
 *
 * Take care in these cases:
 *
 * - Middleware that creates a cache on first use puts the cache in the set heap. Start the
 *   middleware first.
 * - A std::thread keeps its copy of the callable in the set heap. Join the thread before destroying
 *   the heap, or start it with no heap set.
 * - In a stripped program with a static C++ runtime, std::string's buffers may stay in the default
 *   heap. `strip --strip-debug` keeps the names that Sumac needs.
 * - A replaced operator new must call malloc directly. If it goes through another function of the
 *   game's, the C++ runtime's blocks count as the game's. */
SUMAC_API sumac_heap *sumac_set_heap(sumac_heap *heap);

/* The heap that this thread has set, or NULL for the default heap. */
SUMAC_API sumac_heap *sumac_current_heap(void);

/* The heap of a live block, or NULL for the default heap. `block` must be the pointer that the
 * allocation returned. */
SUMAC_API sumac_heap *sumac_heap_of(const void *block);

/* The heap's name, which is valid until the heap is destroyed. The default heap is "default". */
SUMAC_API const char *sumac_heap_name(const sumac_heap *heap);

/* Limits the heap's in_spans to `bytes`, or removes the limit if `bytes` is 0. An allocation that
 * would pass the limit fails as if memory were exhausted: after a trim, and after the low-memory
 * callback has been asked. The default heap has no limit of its own, so use the option `limit`. */
SUMAC_API void sumac_heap_set_limit(sumac_heap *heap, size_t bytes);

/* Fills in the heap's usage, or that of all heaps together if `heap` is NULL. Pass sizeof
 * *usage. */
SUMAC_API void sumac_heap_get_usage(const sumac_heap *heap, struct sumac_heap_usage *usage,
                                    size_t size);

SUMAC_END_C

#endif

#endif
