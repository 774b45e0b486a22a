/* Turns a snapshot's nodes and edges into a graph in which each node's dominators are its owners.
 *
 * The first vertices are the snapshot's nodes. The `top` vertex leads to each root, and to the
 * `lost` vertex. `lost` leads to each lost block that nothing points to, and to one vertex for each
 * cycle of lost blocks that nothing else points to. So the top reaches every node.
 *
 * A field with pointers to several nodes, such as a std::map, has a vertex too. Otherwise only the
 * whole object would dominate the map's nodes, and not the field. */
#pragma once

#include "graph/roots.h"

enum vertex_role { VERTEX_NODE, VERTEX_TOP, VERTEX_LOST, VERTEX_ROOT, VERTEX_FIELD, VERTEX_CYCLE };

struct holding {
    struct digraph graph;
    uint32_t *edges; /* by arc: the snapshot's edge, or SNAPSHOT_NONE */
    GArray *roots;   /* of struct root */
    /* A struct root_word for each word of a region that has an arc, in order of edge. */
    GArray *words;
    uint32_t top, lost, first_root, first_cycle;
};

struct holding holding_build(const struct sites *sites, const struct typing *typing);
void holding_clear(struct holding *holding);

enum vertex_role holding_role(const struct holding *holding, uint32_t vertex);

static inline const struct root *holding_root(const struct holding *holding, uint32_t vertex) {
    return &g_array_index(holding->roots, struct root, vertex - holding->first_root);
}

/* The root's word that is this edge. NULL if the edge belongs to a node, or has no arc. */
const struct root_word *holding_word(const struct holding *holding, uint32_t edge);
