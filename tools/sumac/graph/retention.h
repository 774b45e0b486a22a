/* The dominator tree of one snapshot: each block's owner, and what each owner retains. A block's
 * owner is the nearest block or root that every chain of pointers to the block passes through. A
 * vertex retains itself and all that it owns, which is what would be lost if the vertex were
 * gone. */
#pragma once

#include "graph/sharing.h"
#include "reader/selection.h"

/* The vertices are those of graph/holding.h, but `tree` leaves out the vertices of fields. */
typedef struct retention {
    const struct sites *sites;
    struct typing *typing;
    struct holding holding; /* without its arcs, which have been freed */
    struct dominators tree;
    uint32_t *extent; /* by vertex: the size of its subtree in `tree.order` */
    uint64_t *bytes;  /* by vertex: the bytes that it retains, in nodes that have `counts` set */
    bool *counts;     /* by node: true if it is the game's, and passes the filter */

    uint32_t *edges;     /* by vertex: an edge of its owner that leads to it, or SNAPSHOT_NONE */
    bool *has_other_way; /* by vertex: another field of its owner leads to it too */
    struct sharing sharing;
} Retention;

/* The snapshot must have SNAPSHOT_HAS_GRAPH. Only the filter's tags, heaps and sizes apply. */
struct retention *retention_new(const struct sites *sites, const struct filter *filter);
void retention_free(struct retention *retention);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Retention, retention_free)

/* The place in a node's owner at which the chain of pointers to the node starts. */
struct way {
    const char *field; /* interned; NULL if unknown */
    uint32_t offset;   /* in a block or a named global; otherwise SNAPSHOT_NONE */
    bool has_others;   /* other fields lead to the node too */
};
struct way retention_way(const struct retention *retention, uint32_t node);

/* The roots that share the node. NULL if the node has an owner, or is lost. */
const struct sharers *retention_sharers(const struct retention *retention, uint32_t node);

/* The node that contains the address, or SNAPSHOT_NONE. */
uint32_t node_at(const struct snapshot *snapshot, uint64_t address);
