/* Names the roots that share a block which none of them owns.
 *
 * One stale word can make a whole container shared, and an untracked game has many. So the root
 * that leads to the block most directly is singled out: it is the likeliest to be the true owner.
 */
#pragma once

#include "graph/holding.h"

/* The most roots that are named for a block. Finding each takes a pass over the graph. */
enum { MOST_SHARERS = 4 };

/* Blocks with up to MOST_SHARERS roots have one of these for each set of roots. Those with more
 * have one for each most direct root, and the other names are the nearest roots of the largest
 * block. */
struct sharers {
    const char *names[MOST_SHARERS]; /* the most direct, the others alphabetically, and then NULL */
    bool has_more;
    uint32_t index;
    uint64_t bytes; /* that the blocks retain */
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
