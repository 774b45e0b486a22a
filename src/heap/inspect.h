/* Looking at the whole heap: its blocks, its spans, its totals and its invariants. The visits and
 * the validator pause the heap. The other calls take one lock at a time, and hold up no thread. */
#pragma once

#include "heap/inspect/walk.h"

/* heap_walk in this process. The caller keeps every other thread out of the partitions meanwhile,
 * and the visitor does not call the heap. In the other partitions, free blocks that threads have
 * cached count as live. */
void heap_each_run(unsigned partitions, heap_run_visitor *visit, void *context);
void heap_each_span(unsigned partitions, heap_span_visitor *visit, void *context);

/* The first for one created heap, in no order, and in time that does not depend on the others. */
void heap_each_run_in(struct heap *heap, unsigned partitions, heap_run_visitor *visit,
                      void *context);

/* For a caller that walks under those rules by itself. */
void heap_pause_and_flush(unsigned partitions);
void heap_resume(void);

/* Puts a created heap's free blocks in these partitions back in their slabs. The heap is paused. */
void heap_flush_lodgers(struct heap *heap, unsigned partitions);

/* Lists as many of the pages as fit, in no order, and returns how many there are. That is SIZE_MAX
 * if a thread has been stopped inside an arena. */
size_t heap_list_pages(struct range *pages, size_t capacity);

/* Checks every invariant. Returns NULL, or what is broken. Other threads may keep running. */
const char *heap_validate(void);

/* Of all heaps together. */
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

/* Of one created heap, which may be destroyed meanwhile. They mean what they do above. */
struct heap_usage {
    size_t in_use, in_spans, peak_in_spans;
    size_t limit; /* 0 for none */
    char name[HEAP_NAME_MAX];
};
void heap_get_usage(struct heap *heap, struct heap_usage *usage);
