/* Writing the graph of the blocks. The edges go straight into the file, so they take no memory. */
#pragma once

#include "snapshot/scan/roots.h"

struct graph {
    struct inspection *inspection;
    struct writer *writer;
    struct array regions;
    uint32_t serial;        /* of the root area that the last region is in */
    uintptr_t holder_start; /* of the node or region whose edges are being written */
    uint32_t holder;        /* that node, or SNAPSHOT_NONE */
};

/* Writes the nodes' edges. Then give it every pointer from a root, and write nothing else until the
 * edges have been ended. */
void graph_begin_edges(struct graph *graph, struct inspection *inspection, struct writer *writer);
void graph_add_root(struct graph *graph, const struct root_area *area, struct pointer pointer);
void graph_end_edges(struct graph *graph);
