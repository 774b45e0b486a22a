/* The sections of a snapshot that hold the graph of its blocks. snapshot.h has the conventions.
 *
 * A node is a live block of the heap, tracked or not. A region is memory outside the heap that the
 * scan takes for a root. An edge is a word in a node or a region that points into another node.
 *
 * Nodes and regions are both *holders*, and are numbered together, the nodes first. A holder's
 * edges run from its `first_edge` up to the next holder's, or to the end of EDGES, in order of
 * offset.
 *
 * The file has no types or owners, and does not say which untracked blocks are lost. The command
 * works those out from the graph. */
#pragma once

#include "format/snapshot.h"

enum snapshot_node_trait {
    SNAPSHOT_NODE_ROUNDED = 1,  /* its size is that of its size class or its span */
    SNAPSHOT_NODE_INTERNAL = 2, /* the block belongs to a tool, and not to the game */
};

struct snapshot_node {
    uint64_t address;
    uint64_t size;
    uint32_t first_edge;
    uint32_t block;      /* index; every tracked node has a block, and few others do */
    uint32_t first_word; /* index; as in snapshot_block */
    uint16_t heap;       /* as in snapshot_block */
    uint8_t tag;         /* 1 + an index into TAGS; 0 for none */
    uint8_t traits;      /* enum snapshot_node_trait, or-ed */
};

/* Only regions that have edges are listed. They come in the order in which the scan prefers them as
 * holders. Regions of the kinds SNAPSHOT_ROOT_KEPT and SNAPSHOT_ROOT_REGISTER have no place, and
 * the edges of a SNAPSHOT_ROOT_KEPT region have no offset. */
struct snapshot_region {
    struct snapshot_root root; /* root.place is the region's start */
    uint64_t thread_pointer;   /* for a region that belongs to a thread; 0 if unknown */
    uint32_t first_edge;
    uint32_t reserved;
};

/* A value of an edge's `within`. It says that the word is no pointer, but equals the distance from
 * the holder's start to the target's start. Fontconfig links its blocks that way. */
#define SNAPSHOT_BY_DISTANCE (SNAPSHOT_NONE - 1)

/* An `offset` or `within` that does not fit in 32 bits is SNAPSHOT_NONE. */
struct snapshot_edge {
    uint32_t target; /* index into NODES */
    uint32_t offset; /* of the word in its holder */
    uint32_t within; /* the offset in the target that the word points to */
};

_Static_assert(sizeof(struct snapshot_node) == 32 && sizeof(struct snapshot_region) == 48 &&
                   sizeof(struct snapshot_edge) == 12,
               "no record has padding that depends on the machine");
