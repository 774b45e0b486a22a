/* A directed graph, and the algorithms on it that know nothing of snapshots. None of them recurses,
 * and each takes time that is linear or nearly so, whatever the graph's shape. */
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

/* Gives `mark` to `start` and to what it leads to, but stops at every vertex whose mark is not 0.
 * Returns how many it marked, and leaves them in `queue`, which has room for every vertex. */
uint32_t digraph_flood(const struct digraph *graph, uint32_t start, uint32_t mark, uint32_t *marks,
                       uint32_t *queue);

/* A vertex dominates those that cannot be reached from the top without passing through it. */
struct dominators {
    uint32_t count;   /* of the vertices that the top reaches */
    uint32_t *order;  /* those vertices in preorder, so each is followed by all that it dominates */
    uint32_t *parent; /* by vertex: its nearest dominator; NO_VERTEX for the top */
};

/* Siblings come in the order in which a depth-first search of the graph first meets them. */
struct dominators digraph_dominators(const struct digraph *graph, uint32_t top);
void dominators_clear(struct dominators *tree);

/* For each vertex, the `most` nearest of the `count` vertices from `first_source` on that lead to
 * it, nearest first. Unused places hold NO_VERTEX. The caller frees the array. */
uint32_t *digraph_nearest_sources(const struct digraph *graph, uint32_t first_source,
                                  uint32_t count, uint8_t most);

/* For each vertex, the one of those sources from which the path to it costs least, or NO_VERTEX.
 * `costs` is by arc, from 1 to MOST_COST. The caller frees the array. */
enum { MOST_COST = 31 };
uint32_t *digraph_cheapest_sources(const struct digraph *graph, uint32_t first_source,
                                   uint32_t count, const uint8_t *costs);
