/* Heaps that a game creates, and throws away whole. Every call is thread-safe.
 *
 * The ordinary free, delete and realloc work on a heap's blocks, on any thread, and a resized block
 * stays in its heap. Wherever a heap is asked for, NULL is the default one. Using a heap that has
 * been destroyed ends the program with a message.
 *
 * libc cannot free a heap whole, so none of this exists with SUMAC_DISABLE. */
#ifndef SUMAC_HEAPS_H
#define SUMAC_HEAPS_H

#include <sumac/base.h>

#ifndef SUMAC_DISABLE

SUMAC_BEGIN_C

typedef struct sumac_heap sumac_heap;

/* Later releases add fields only at the end. */
struct sumac_heap_usage {
    size_t in_use;        /* in live blocks, with a few that other threads have just freed */
    size_t in_spans;      /* in its slabs and large blocks: what the limit counts */
    size_t peak_in_spans; /* the most that in_spans has been */
    size_t limit;         /* 0: none */
};

/* 63 bytes of the name are kept. NULL, with errno set to ENOMEM, if there is no memory or there are
 * 16,383 heaps already. */
SUMAC_API sumac_heap *sumac_heap_create(const char *name);

/* Frees every block in the heap. No thread may have it set, or be using it or its blocks. NULL does
 * nothing. */
SUMAC_API void sumac_heap_destroy(sumac_heap *heap);

/* As malloc, calloc and memalign. */
SUMAC_API void *sumac_heap_alloc(sumac_heap *heap, size_t size)
    __attribute__((malloc, alloc_size(2)));
SUMAC_API void *sumac_heap_calloc(sumac_heap *heap, size_t count, size_t size)
    __attribute__((malloc, alloc_size(2, 3)));
SUMAC_API void *sumac_heap_aligned_alloc(sumac_heap *heap, size_t alignment, size_t size)
    __attribute__((malloc));

/* Sends this thread's malloc and new to the heap, and returns the heap to restore afterwards. What
 * libc, the loader, the C++ runtime and drivers allocate for themselves stays in the default one.
 */
SUMAC_API sumac_heap *sumac_set_heap(sumac_heap *heap);
SUMAC_API sumac_heap *sumac_current_heap(void);

/* The heap of a live block, given the pointer that its allocation returned. */
SUMAC_API sumac_heap *sumac_heap_of(const void *block);

/* It is valid until the heap is destroyed. The default heap's is "default". */
SUMAC_API const char *sumac_heap_name(const sumac_heap *heap);

/* An allocation that would take the heap's in_spans past this fails, as if memory were exhausted.
 * 0 is no limit. The default heap has none of its own: use the option `limit`. */
SUMAC_API void sumac_heap_set_limit(sumac_heap *heap, size_t bytes);

/* Pass sizeof *usage. With NULL, it is that of all heaps together. */
SUMAC_API void sumac_heap_get_usage(const sumac_heap *heap, struct sumac_heap_usage *usage,
                                    size_t size);

SUMAC_END_C

#endif

#endif
