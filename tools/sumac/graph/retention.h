/* The dominator tree of one snapshot: each block's owner, and what each owner retains. A block's
 * owner is the nearest block or root that every chain of pointers to it passes through. What a
 * vertex retains is itself and all that it owns, which is what would be lost if it were gone. */
#pragma once

#include "graph/sharing.h"
#include "reader/selection.h"

/* Vertices are those of graph/holding.h, without the fields. */
typedef struct retention {
    const struct sites *sites;
    struct typing *typing;
    struct holding holding; /* its arcs are gone */
    struct dominators tree;
    uint32_t *extent; /* by vertex: how many places of `tree.order` it and what it owns take */
    uint64_t *bytes;  /* by vertex: what it retains, of the blocks that count */
    bool *counts;     /* by node: it is the game's, and passes the filter */

    uint32_t *edges;     /* by vertex: an edge of its owner that leads to it, or SNAPSHOT_NONE */
    bool *has_other_way; /* by vertex: another field of its owner leads to it too */
    struct sharing sharing;
} Retention;

/* The snapshot must have SNAPSHOT_HAS_GRAPH. Of the filter, only tags, heaps and sizes apply. */
struct retention *retention_new(const struct sites *sites, const struct filter *filter);
void retention_free(struct retention *retention);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Retention, retention_free)

/* Where in its owner the way to a node starts. */
struct way {
    const char *field; /* interned; NULL if unknown */
    uint32_t offset;   /* in a block or a named global; otherwise SNAPSHOT_NONE */
    bool has_others;   /* other fields lead to the node too */
};
struct way retention_way(const struct retention *retention, uint32_t node);

/* NULL unless several roots share the node, with no one block between them and it. */
const struct sharers *retention_sharers(const struct retention *retention, uint32_t node);

/* The node that contains the address, or SNAPSHOT_NONE. */
uint32_t node_at(const struct snapshot *snapshot, uint64_t address);
