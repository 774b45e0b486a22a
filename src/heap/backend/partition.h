/* The heap keeps three kinds of block apart, so that a block's address says what kind it is. Each
 * partition has thread heaps, slabs and large spans of its own. All share the arenas. */
#pragma once

#include "base/base.h"

enum partition {
    PARTITION_PLAIN, /* untracked blocks: the only ones that malloc's and free's fast paths take */
    PARTITION_COMPACT, /* small blocks only, each COMPACT_PREFIX bytes longer than its class */
    PARTITION_FULL,    /* tracked blocks of any size */
    PARTITION_COUNT,
};

enum { COMPACT_PREFIX = 16 };

/* Sets of partitions, as bits. */
enum {
    ALL_PARTITIONS = (1 << PARTITION_COUNT) - 1,
    TRACKED_PARTITIONS = ALL_PARTITIONS & ~(1 << PARTITION_PLAIN),
};

struct heap_block {
    char *start;
    size_t size;
    enum partition partition;
};
