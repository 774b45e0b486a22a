#include "snapshot/scan/graph.h"

static void add_edge(struct pointer pointer, void *context) {
    struct graph *graph = context;
    if (pointer.target == graph->holder) return;
    uint64_t offset = pointer.address - graph->holder_start;
    struct snapshot_edge edge = {
        pointer.target, offset < SNAPSHOT_NONE ? (uint32_t)offset : SNAPSHOT_NONE, pointer.within};
    writer_add(graph->writer, &edge, 1);
}

void graph_begin_edges(struct graph *graph, struct inspection *inspection, struct writer *writer) {
    *graph = (struct graph){inspection, writer, .regions = ARRAY_OF(struct snapshot_region)};
    /* Any module may have the only definition of a type. */
    ARRAY_EACH (const struct loaded_module, loaded, &inspection->subject->layout.modules) {
        layout_place(&inspection->subject->layout, inspection->tables, loaded->module.start);
    }
    writer_begin_section(writer, SNAPSHOT_EDGES, sizeof(struct snapshot_edge));
    for (; graph->holder < inspection->nodes.count; graph->holder++) {
        struct snapshot_node *node = node_at(inspection, graph->holder);
        node->first_edge = (uint32_t)writer->section.count;
        graph->holder_start = node->address;
        pointers_each_in_node(inspection, graph->holder, add_edge, graph);
    }
    graph->holder = SNAPSHOT_NONE;
}

/* A long area becomes several regions, so that every offset fits. */
void graph_add_root(struct graph *graph, const struct root_area *area, struct pointer pointer) {
    bool is_new = area->serial != graph->serial;
    if (is_new || pointer.address - graph->holder_start > INT32_MAX) {
        bool fits = is_new && pointer.address - area->start <= INT32_MAX;
        graph->serial = area->serial;
        graph->holder_start = fits ? area->start : pointer.address;
        struct snapshot_region region = {roots_place(graph->inspection, area, graph->holder_start),
                                         area->thread_pointer,
                                         .first_edge = (uint32_t)graph->writer->section.count};
        array_append(&graph->regions, &region, 1);
    }
    add_edge(pointer, graph);
}

void graph_end_edges(struct graph *graph) {
    writer_end_section(graph->writer);
    writer_add_section(graph->writer, SNAPSHOT_REGIONS, &graph->regions);
    array_release(&graph->regions);
}
