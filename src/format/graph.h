/* The sections of a snapshot that hold the graph of its blocks. docs/formats.md explains them.
 *
 * A node is a live block of the heap, tracked or not. A region is memory outside the heap in which
 * the game keeps pointers. An edge is a word of either that points into another node.
 *
 * Nodes and regions are both *holders*, and are numbered together: the nodes first. A holder's
 * edges run from its `first_edge` up to the next holder's, or to the end, in order of offset. */
#pragma once

#include "format/snapshot.h"

enum snapshot_node_trait {
    SNAPSHOT_NODE_ROUNDED = 1,  /* its size is that of its size class or its span */
    SNAPSHOT_NODE_INTERNAL = 2, /* it is a tool's, and not the game's */
};

struct snapshot_node {
    uint64_t address;
    uint64_t size;
    uint32_t first_edge;
    uint32_t block;      /* index; most untracked nodes have none */
    uint32_t first_word; /* index; as in a block */
    uint16_t heap;       /* as in a block */
    uint8_t tag;         /* 1 + an index; 0 for none */
    uint8_t traits;      /* enum snapshot_node_trait, or-ed */
};

/* Only regions that have edges are listed. They come in the order in which the scan prefers them
 * as holders. A region of the kind SNAPSHOT_ROOT_KEPT has no place, and its edges have no offset.
 * One of the kind SNAPSHOT_ROOT_REGISTER has no place. */
struct snapshot_region {
    struct snapshot_root root; /* whose place is the region's start */
    uint64_t thread_pointer;   /* of a thread's region; 0 if unknown */
    uint32_t first_edge;
    uint32_t reserved;
};

/* In place of `within`: the word is no pointer, but equals the distance from the holder's start to
 * the target's. One known library links its blocks that way. */
#define SNAPSHOT_BY_DISTANCE (SNAPSHOT_NONE - 1)

/* An offset that does not fit is SNAPSHOT_NONE. */
struct snapshot_edge {
    uint32_t target; /* a node */
    uint32_t offset; /* of the word in its holder */
    uint32_t within; /* the offset in the target that it points to */
};

_Static_assert(sizeof(struct snapshot_node) == 32 && sizeof(struct snapshot_region) == 48 &&
                   sizeof(struct snapshot_edge) == 12,
               "no record has padding that depends on the machine");
