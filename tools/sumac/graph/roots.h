/* Divides the words of a snapshot's regions among roots: the variables, stacks and mappings that a
 * user would name as owners. */
#pragma once

#include "graph/digraph.h"
#include "graph/typing.h"

struct root {
    const char *name, *type; /* interned; the type may be NULL */
    uint32_t kind;           /* enum snapshot_root_kind; a thread's registers count as its stack */
    bool is_variable; /* then `start` is where it begins in its module or its thread's data */
    uint64_t start;
};

/* A word of a region that points to a node. */
struct root_word {
    uint32_t region; /* as a holder */
    uint32_t edge;
    uint32_t root; /* index */
};

/* Returns the roots, and sets the `root` of each of the words, which are in order of edge. `graph`
 * has the arcs between nodes, which tell what words with no symbol belong together. */
GArray *roots_find(const struct sites *sites, const struct typing *typing,
                   const struct digraph *graph, GArray *words);

/* Such as "global" or "stack", as JSON has it. */
const char *root_kind_key(uint32_t kind);

/* The region of a holder that is not a node. */
static inline const struct snapshot_region *holder_region(const struct snapshot *snapshot,
                                                          uint32_t holder) {
    return &snapshot->regions.at[holder - snapshot->nodes.count];
}
