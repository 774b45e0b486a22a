/* Names the roots that share a block which none of them owns.
 *
 * One stale word can make a whole container shared, and an untracked game has many stale words. So
 * the root that leads to the block most directly is named first, as the likeliest true owner. "Most
 * directly" means by the cheapest path, with the costs in sharing.c. Unlike the sizes, it is a
 * guess. */
#pragma once

#include "graph/holding.h"

/* The most roots that are named for a block. Each one costs a pass over the graph. */
enum { MOST_SHARERS = 4 };

/* A set of roots that share blocks. Blocks with at most MOST_SHARERS roots are grouped by their
 * exact set. Blocks with more (`has_more`) are grouped by their most direct root alone, and the
 * other names are the roots nearest to the group's largest block. */
struct sharers {
    /* The most direct root, then the others alphabetically; unused entries are NULL. */
    const char *names[MOST_SHARERS];
    bool has_more;
    uint32_t index;
    uint64_t bytes; /* what the shared blocks retain */
};

struct sharing {
    uint32_t *set_of; /* by node, if the top is its nearest dominator: an index into `sets` */
    GPtrArray *sets;  /* of struct sharers */
};

/* `bytes` is what each vertex retains. */
struct sharing sharing_find(const struct snapshot *snapshot, const struct holding *holding,
                            const struct dominators *tree, const uint64_t *bytes);
void sharing_clear(struct sharing *sharing);

/* Such as "a, b and c". The caller frees it. */
char *sharers_text(const struct sharers *sharers);
