/* Divides the words of a snapshot's regions among roots: the variables, stacks and mappings that a
 * user would name as owners. */
#pragma once

#include "graph/digraph.h"
#include "graph/typing.h"

struct root {
    const char *name, *type; /* interned; the type may be NULL */
    uint32_t kind;           /* enum snapshot_root_kind; a thread's registers count as its stack */
    bool is_variable; /* if so, `start` is its offset in its module or in its thread's data */
    uint64_t start;
};

/* A word of a region that points to a node. */
struct root_word {
    uint32_t region; /* the region's number as a holder */
    uint32_t edge;
    uint32_t root; /* an index into what roots_find returns */
};

/* Returns an array of struct root, and sets `root` in each of `words`, which must be in order of
 * edge. `graph` has the arcs between nodes. They show which words without a symbol belong to one
 * variable. */
GArray *roots_find(const struct sites *sites, const struct typing *typing,
                   const struct digraph *graph, GArray *words);

/* Such as "global" or "stack", as JSON has it. */
const char *root_kind_key(uint32_t kind);

/* The region of a holder that is not a node. */
static inline const struct snapshot_region *holder_region(const struct snapshot *snapshot,
                                                          uint32_t holder) {
    return &snapshot->regions.at[holder - snapshot->nodes.count];
}

static inline bool holder_is_stack_or_registers(const struct snapshot *snapshot, uint32_t holder) {
    if (holder < snapshot->nodes.count) return false;
    uint32_t kind = holder_region(snapshot, holder)->root.kind;
    return kind == SNAPSHOT_ROOT_STACK || kind == SNAPSHOT_ROOT_REGISTER;
}

/* The site that allocated the node, or SNAPSHOT_NONE if the node was not tracked. */
static inline uint32_t node_site(const struct snapshot *snapshot, uint32_t node) {
    uint32_t block = snapshot->nodes.at[node].block;
    return block == SNAPSHOT_NONE ? SNAPSHOT_NONE : snapshot->blocks.at[block].site;
}
