/* Finds whether each block is lost or held, by a conservative, breadth-first search from the roots.
 *
 * Each kind of root is followed to its end before the next, globals first. So a held block records
 * its shortest chain from the first kind of root that reaches it. A block in a global cache is thus
 * said to be held by the cache, and not by a stale copy of its address on a stack. */
#pragma once

#include "snapshot/scan/roots.h"

struct reachability {
    struct inspection *inspection;
    struct array verdicts; /* for each node; a holder is a node too */
    struct array roots;
    struct array queue;
    size_t queued, followed;
    uint32_t kind;   /* of the last root */
    uint32_t holder; /* the node being searched */
    uint32_t origin; /* the lost node that the search started from, or SNAPSHOT_NONE */
};

/* Call reachability_add_root for every pointer from a root, between reachability_start and
 * reachability_finish. Those two return false if memory runs out. */
bool reachability_start(struct reachability *search, struct inspection *inspection);
void reachability_add_root(struct reachability *search, const struct root_area *area,
                           struct pointer pointer);
bool reachability_finish(struct reachability *search);

/* Chooses the nodes that the snapshot lists as blocks, and sets each one's `block` to its index in
 * that list. They are the tracked nodes, and the untracked nodes on a chain of holders to a tracked
 * one. Returns whether any untracked node was chosen. */
bool reachability_choose_blocks(const struct reachability *search);

/* Writes a verdict for each of `blocks` blocks, and then their roots. The chosen nodes come first,
 * and the remaining blocks get an empty verdict. */
void reachability_write(const struct reachability *search, size_t blocks, bool knows_lost,
                        struct writer *writer);

/* `search` may be all zeros, if it was never started. */
void reachability_release(struct reachability *search);
