/* A directed graph, and the graph algorithms that do not depend on snapshots. None of them
 * recurses, and each takes linear or nearly linear time, whatever the graph's shape. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_VERTEX UINT32_MAX

/* The arcs of vertex v are targets[first[v]] up to, but not including, targets[end[v]]. */
typedef struct digraph {
    uint32_t vertices, arcs;
    uint32_t *first, *end, *targets;
} Digraph;

#define EACH_ARC(arc, graph, vertex)                                                               \
    for (uint32_t(arc) = (graph)->first[vertex]; (arc) < (graph)->end[vertex]; (arc)++)

void digraph_clear(struct digraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Digraph, digraph_clear)

struct digraph digraph_reversed(const struct digraph *graph);

/* Sets `marks[v]` to `mark` for `start` and for each vertex v that it leads to. The flood does not
 * enter a vertex that is already marked (not 0). Returns the count of vertices that it marked, and
 * leaves them in `queue`, which must have room for every vertex. */
uint32_t digraph_flood(const struct digraph *graph, uint32_t start, uint32_t mark, uint32_t *marks,
                       uint32_t *queue);

/* A dominator tree. Vertex d dominates vertex v if every path from the top to v passes through
 * d. */
struct dominators {
    uint32_t count; /* of the vertices that the top reaches */
    /* The reached vertices in preorder, so each is followed by all that it dominates. */
    uint32_t *order;
    uint32_t *parent; /* by vertex: its nearest dominator; NO_VERTEX for the top */
};

/* Siblings come in the order in which a depth-first search of the graph first meets them. */
struct dominators digraph_dominators(const struct digraph *graph, uint32_t top);
void dominators_clear(struct dominators *tree);

/* The sources are the `count` vertices that start at `first_source`. Returns an array with `most`
 * entries for each vertex: the nearest sources that lead to that vertex, nearest first. Unused
 * entries are NO_VERTEX. The caller frees the array. */
uint32_t *digraph_nearest_sources(const struct digraph *graph, uint32_t first_source,
                                  uint32_t count, uint8_t most);

/* Returns, for each vertex, the source with the cheapest path to it, or NO_VERTEX. The sources are
 * as in digraph_nearest_sources. `costs` has each arc's cost, from 1 to MOST_COST. The caller frees
 * the array. */
enum { MOST_COST = 31 };
uint32_t *digraph_cheapest_sources(const struct digraph *graph, uint32_t first_source,
                                   uint32_t count, const uint8_t *costs);
