/* The walk over a heap's spans and live blocks. It goes from the arenas' pages, through the address
 * map, to each span. A block is live unless a slab's bitmaps, a bin or an outbox has it.
 *
 * The walk only reads, and only through a memory_reader, so the heap may be this process's or a
 * core file's. It trusts nothing that it reads, and skips what is unsound. It takes no lock, so the
 * heap must not change meanwhile. */
#pragma once

#include "base/array.h"
#include "heap/backend/address_map.h"
#include "heap/local/thread_heap.h"

/* Where a process keeps its heap. */
struct heap_root {
    const struct arena *arenas;
    const struct arena_totals *totals;
    struct leaf *const _Atomic *address_map;
    const struct thread_registry *thread_heaps;
    struct heap *const _Atomic *heaps;
};
#define HEAP_ROOT                                                                                  \
    { arenas, &arena_totals, address_map_root, &thread_heap_registry, heap_table }

struct heap_reader {
    const struct memory_reader *memory;
    const struct heap_root *root;
    struct array cached; /* the addresses of the free blocks in bins and outboxes, in order */

    bool is_locked;      /* heap_read_caches found one of the heap's locks held */
    uint64_t lost_bytes; /* bytes of pages that the last walk could not make sense of */
};

/* Fills `cached`, which must be an empty array of uintptr_t. Without this call, blocks in bins and
 * outboxes count as live. Returns false if memory runs out. */
bool heap_read_caches(struct heap_reader *reader);

/* A span, or one piece of a slab that has holes. */
enum heap_span_kind { HEAP_SPAN_FREE, HEAP_SPAN_SLAB, HEAP_SPAN_LARGE };
struct heap_span {
    char *page_start;
    size_t page_size;
    char *start;
    size_t size;
    enum heap_span_kind kind;
    bool is_cached;        /* for a free span: it is in a thread's span cache */
    size_t resident_bytes; /* for a free span: the part not purged yet */

    /* The rest is for a slab or a large block. */
    struct heap_block first; /* the first block here, live or free */
    size_t blocks, live_blocks;
    size_t live_bytes;
    size_t asked;   /* as in a large block's descriptor */
    uint32_t label; /* as in a large block's descriptor */
};

/* A run is `count` neighbouring live blocks. */
typedef void heap_span_visitor(const struct heap_span *span, void *context);
typedef void heap_run_visitor(struct heap_block first, size_t count, void *context);

/* Either function may be NULL. */
struct heap_visitor {
    unsigned partitions; /* whose runs are wanted */
    heap_span_visitor *span;
    heap_run_visitor *run;
    void *context;
    const void *only_at; /* unless it is NULL, only the page with this address is visited */
};

/* Visits every span in address order, and after each span its runs. */
void heap_walk(struct heap_reader *reader, struct heap_visitor visitor);

/* Visits the runs of one of this process's spans, whose owner's caches have been flushed. */
void heap_walk_span(const struct span *span, struct heap_visitor visitor);
