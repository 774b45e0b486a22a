/* Looking at the whole heap: its blocks, its spans, its totals and its invariants. The visits and
 * the validator pause the heap. The other calls take one lock at a time, and hold up no thread. */
#pragma once

#include "heap/inspect/walk.h"

/* These run heap_walk in this process. The caller keeps every other thread out of `partitions`
 * meanwhile, and the visitor must not call the heap. In the other partitions, free blocks that
 * threads have cached count as live. */
void heap_each_run(unsigned partitions, heap_run_visitor *visit, void *context);
void heap_each_span(unsigned partitions, heap_span_visitor *visit, void *context);

/* heap_each_run for one created heap. The runs come in no order, and the time taken does not depend
 * on the other heaps. */
void heap_each_run_in(struct heap *heap, unsigned partitions, heap_run_visitor *visit,
                      void *context);

/* For a caller that runs heap_walk by itself, under the rules of heap_each_run. */
void heap_pause_and_flush(unsigned partitions);
void heap_resume(void);

/* Puts a created heap's free blocks in these partitions back in their slabs. The heap is paused. */
void heap_flush_lodgers(struct heap *heap, unsigned partitions);

/* Stores as many of the heap's pages as fit, in no order, and returns how many there are. Returns
 * SIZE_MAX if a stopped thread holds an arena's lock. */
size_t heap_list_pages(struct range *pages, size_t capacity);

/* Checks every invariant. Returns NULL, or what is broken. Other threads may keep running. */
const char *heap_validate(void);

/* The totals of all heaps together. */
struct heap_stats {
    size_t mapped;        /* in pages */
    size_t in_use;        /* in live blocks */
    size_t in_spans;      /* in slabs and large blocks: what `limit` counts */
    size_t peak_in_spans; /* the most that in_spans has been */
    size_t free_resident; /* in free spans and not purged yet */
    size_t cached;        /* in threads' bins and span caches */
    size_t largest_free;  /* the largest free span */
    size_t metadata;      /* mapped for descriptors and thread heaps */
    size_t pages;
    size_t free_spans;
    size_t thread_heaps;
};
void heap_get_stats(struct heap_stats *stats);

/* The totals of one created heap, which may be destroyed during the call. The fields mean the same
 * as in heap_stats. */
struct heap_usage {
    size_t in_use, in_spans, peak_in_spans;
    size_t limit; /* 0 for none */
    char name[HEAP_NAME_MAX];
};
void heap_get_usage(struct heap *heap, struct heap_usage *usage);
