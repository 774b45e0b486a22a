/* Whether each block is lost or held: a conservative, breadth-first search from the roots.
 *
 * Each kind of root is followed to its end before the next, globals first. A block in a global
 * cache is thus said to be held by the cache, and not by a stale copy of its address on a stack. */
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
    uint32_t origin; /* the lost node that the search started from, if it did */
};

/* These return false if memory runs out. Between them, give it every pointer from a root. */
bool reachability_start(struct reachability *search, struct inspection *inspection);
void reachability_add_root(struct reachability *search, const struct root_area *area,
                           struct pointer pointer);
bool reachability_finish(struct reachability *search);

/* Gives each node that the snapshot lists as a block its index there. Those are the tracked nodes,
 * and the untracked ones on a chain of holders to one. Returns whether there are any of the latter.
 */
bool reachability_choose_blocks(const struct reachability *search);

/* Writes the verdicts of that many blocks, of which the nodes' come first, and their roots. */
void reachability_write(const struct reachability *search, size_t blocks, bool knows_lost,
                        struct writer *writer);

/* It may be zeroed and never started. */
void reachability_release(struct reachability *search);
