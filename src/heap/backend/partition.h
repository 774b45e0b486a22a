/* A heap keeps four kinds of block apart, so that a block's address says what kind it is. Each
 * partition of each heap has thread heaps, slabs and large spans of its own. All share the arenas.
 */
#pragma once

#include "base/base.h"

enum partition {
    PARTITION_PLAIN,   /* untracked blocks; malloc's and free's fast paths take only these */
    PARTITION_TAGGED,  /* untracked blocks that have a tag */
    PARTITION_COMPACT, /* small blocks only, each COMPACT_PREFIX bytes longer than its class */
    PARTITION_FULL,    /* tracked blocks of any size */
    PARTITION_COUNT,
};

enum { COMPACT_PREFIX = 16 };

/* Sets of partitions, as bits. */
enum {
    ALL_PARTITIONS = (1 << PARTITION_COUNT) - 1,
    TRACKED_PARTITIONS = 1 << PARTITION_COMPACT | 1 << PARTITION_FULL,
};

static inline bool partition_is_untracked(enum partition partition) {
    return partition <= PARTITION_TAGGED;
}

struct heap_block {
    char *start;
    size_t size;
    enum partition partition;
    unsigned heap; /* its number; the default heap's is 0 */
};

/* What a request asks for besides a size, as bits. */
enum block_form {
    BLOCK_PLAIN = 0,
    BLOCK_ZEROED = 1,
    /* The block replaces a smaller one. If it is large it gets headroom, so that a block which
     * keeps growing is copied only a few times. */
    BLOCK_GROWING = 2,
    BLOCK_TIGHT = 4,   /* memory is short, so it gets no headroom, rounding or room for a colour */
    BLOCK_CLEARED = 8, /* zeroed without the game's knowing, so it is used like malloc's */
};
