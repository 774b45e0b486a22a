/* The heaps that a game has created. A heap's number is reused once the heap is destroyed, so
 * reports identify a heap by its name. */
#pragma once

#include "reader/snapshot.h"

/* `heap` is a block's heap number, where 0 is the default heap. The name is interned. */
const char *heap_name(const struct snapshot *snapshot, uint32_t heap);

/* The sum of the heaps that have the same name and the same limit. */
struct heap_sum {
    const char *name; /* interned; NULL in the sum of all the remaining heaps */
    uint64_t count;
    uint64_t in_use, in_spans;     /* summed over the heaps */
    uint64_t peak_in_spans, limit; /* the highest of any one heap */
};

/* Returns at most `most` sums, with the most bytes in spans first. If there would be more, the last
 * sums all the rest. The default heap is left out. */
GArray *heaps_summed(const struct snapshot *snapshot, guint most);

/* Such as "level", "chunk (12 heaps)" or "990 other heaps". It is not escaped. */
char *heap_sum_label(const struct heap_sum *sum);
