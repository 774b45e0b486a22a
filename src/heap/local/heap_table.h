/* The table of heaps: the default one, and those that the game creates. Nothing here takes a lock.
 *
 * A span names its heap by number, and the default heap's number is 0. The game knows a heap by its
 * handle, which combines the number with a count of the heaps that have had that number. So the
 * handle of a destroyed heap is recognised. A struct heap is never freed: the next heap with the
 * same number reuses it. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

enum { HEAPS_MAX = 1 << 14, HEAP_NAME_MAX = 64, HEAP_LABELS = 256 };

/* The handle in a struct that no live heap is using. The default heap's handle is 0. */
#define NO_HANDLE ((uintptr_t)HEAPS_MAX)

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart */
struct heap {
    /* Stored with release once the rest is ready, and read with acquire. */
    _Atomic uintptr_t handle;
    uintptr_t last_handle;
    struct heap *next_unfinished; /* see heaps.c */
    uint16_t number;
    _Atomic bool is_ending;              /* a thread has begun to destroy it; orders nothing */
    _Atomic size_t limit;                /* on in_spans, or 0; relaxed */
    struct thread_heap *_Atomic lodgers; /* only ever added to; sequentially consistent */
    char name[HEAP_NAME_MAX];            /* relaxed, for heap_copy_name */

    /* The default heap keeps none of these counts. They are relaxed. */
    _Alignas(CACHE_LINE) _Atomic size_t in_spans;
    _Atomic size_t peak_in_spans;
    _Atomic size_t held_back; /* in blocks that the game has freed, and the tracker has not yet */
    /* Bytes of untracked blocks, by tag; see track/tagged.h. */
    _Atomic size_t labelled[HEAP_LABELS];
};

extern HIDDEN struct heap default_heap;

/* An entry is stored once, with release, and read with acquire. */
extern HIDDEN struct heap *_Atomic heap_table[HEAPS_MAX];

/* The struct for a number that a span has. */
static inline struct heap *heap_table_get(unsigned number) {
    return number ? atomic_load_explicit(&heap_table[number], memory_order_acquire) : &default_heap;
}

static inline uintptr_t heap_handle(const struct heap *heap) {
    return atomic_load_explicit(&heap->handle, memory_order_acquire);
}

/* The live heap with this number or handle, or NULL. */
static inline struct heap *heap_numbered(unsigned number) {
    struct heap *heap = heap_table_get(number);
    return heap && heap_handle(heap) != NO_HANDLE ? heap : NULL;
}

static inline struct heap *heap_with_handle(uintptr_t handle) {
    struct heap *heap = heap_table_get(handle % HEAPS_MAX);
    return heap && heap_handle(heap) == handle ? heap : NULL;
}

/* Every number that a heap has had is below this. It is 1 until the game creates a heap. */
unsigned heap_numbers_used(void);

/* A new heap, with the lowest free number; NULL if there is none, or no memory. */
struct heap *heap_create(const char *name);

/* Frees the number of a heap that no longer has a handle or any spans. */
void heap_free_number(unsigned number);

/* Copies the name. This is safe even if the heap is destroyed meanwhile. */
void heap_copy_name(const struct heap *heap, char name[HEAP_NAME_MAX]);

/* How many more bytes of spans the heap's limit allows. */
static inline size_t heap_room(const struct heap *heap) {
    size_t limit = LOAD_RELAXED(heap->limit);
    return limit ? limit - min_size(limit, LOAD_RELAXED(heap->in_spans)) : SIZE_MAX;
}

/* Adds `bytes` to a created heap's in_spans, unless that would take it past `most`. */
bool heap_count_spans(struct heap *heap, size_t bytes, size_t most);

/* heap_charge counts spans into a heap, and fails if the heap's limit forbids that. heap_refund
 * counts them out again. Neither counts anything for the default heap. */
static inline bool heap_charge(struct heap *heap, size_t bytes) {
    return !heap->number || heap_count_spans(heap, bytes, LOAD_RELAXED(heap->limit) ?: SIZE_MAX);
}

static inline void heap_refund(struct heap *heap, size_t bytes) {
    if (heap->number) ADD_RELAXED(heap->in_spans, -bytes);
}
