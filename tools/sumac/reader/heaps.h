/* The heaps that a game has created. A heap's number is reused once the heap is destroyed, so
 * everything here knows a heap by its name. */
#pragma once

#include "reader/snapshot.h"

/* `heap` is as in a block. The name is interned. */
const char *heap_name(const struct snapshot *snapshot, uint32_t heap);

/* The heaps that have one name and one limit. */
struct heap_sum {
    const char *name; /* interned; NULL in the sum of those that were left out */
    uint64_t count;
    uint64_t in_use, in_spans;     /* of all of them together */
    uint64_t peak_in_spans, limit; /* of any one of them */
};

/* Returns at most `most` sums, with the most bytes in spans first. If there are more, the last is
 * the sum of the rest. The default heap is in none of them. */
GArray *heaps_summed(const struct snapshot *snapshot, guint most);

/* Such as "level", "chunk (12 heaps)" or "990 other heaps". It is not escaped. */
char *heap_sum_label(const struct heap_sum *sum);
