#include "graph/retention.h"

#include "common/progress.h"
#include "reader/heaps.h"

#include <stdlib.h>

/* Fills in `edges` and `has_other_way`. An arc to a vertex comes from one of three places: its
 * owner, its own subtree, or a sibling's subtree. In the last case, the owner's edge that leads to
 * the sibling leads to the vertex too. That edge is already known, because siblings are in
 * depth-first order. */
static void find_ways(struct retention *retention) {
    const struct digraph *graph = &retention->holding.graph;
    const struct dominators *tree = &retention->tree;
    g_autofree uint32_t *depth = g_new0(uint32_t, graph->vertices);
    g_autofree uint32_t *path = g_new(uint32_t, tree->count); /* from the top to `from` */
    uint32_t *edges = retention->edges = g_new(uint32_t, graph->vertices);
    memset(edges, 0xff, graph->vertices * sizeof *edges);
    retention->has_other_way = g_new0(bool, graph->vertices);
    for (uint32_t i = 1; i < tree->count; i++)
        depth[tree->order[i]] = depth[tree->parent[tree->order[i]]] + 1;
    for (uint32_t i = 0; i < tree->count; i++) {
        uint32_t from = tree->order[i];
        path[depth[from]] = from;
        EACH_ARC(arc, graph, from) {
            uint32_t to = graph->targets[arc];
            bool is_direct = tree->parent[to] == from;
            if (!is_direct && path[depth[to]] == to) continue;
            if (edges[to] != SNAPSHOT_NONE || !is_direct) retention->has_other_way[to] = true;
            if (edges[to] == SNAPSHOT_NONE)
                edges[to] = is_direct ? retention->holding.edges[arc] : edges[path[depth[to]]];
        }
    }
}

/* Removes the vertices of fields from the tree. A vertex that a field owned now belongs to the
 * field's object, with that field as its only way. */
static void drop_fields(struct retention *retention) {
    struct dominators *tree = &retention->tree;
    uint32_t kept = 1;
    for (uint32_t i = 1; i < tree->count; i++) {
        uint32_t vertex = tree->order[i], owner = tree->parent[vertex];
        if (holding_role(&retention->holding, owner) == VERTEX_FIELD) {
            tree->parent[vertex] = tree->parent[owner];
            retention->edges[vertex] = retention->edges[owner];
            retention->has_other_way[vertex] = false;
        }
        if (holding_role(&retention->holding, vertex) != VERTEX_FIELD) tree->order[kept++] = vertex;
    }
    tree->count = kept;
}

static bool is_listed(char **names, const char *name) {
    return !names || (name && g_strv_contains((const char *const *)names, name));
}

static void apply_filter(struct retention *retention, const struct filter *filter) {
    const struct snapshot *snapshot = retention->sites->snapshot;
    retention->counts = g_new0(bool, snapshot->nodes.count);
    EACH(node, snapshot->nodes) {
        const char *tag =
            node->tag ? snapshot_text(snapshot, snapshot->tags.at[node->tag - 1].name) : NULL;
        retention->counts[node - snapshot->nodes.at] =
            !(node->traits & SNAPSHOT_NODE_INTERNAL) && node->size >= filter->min_size &&
            node->size <= filter->max_size && is_listed(filter->tags, tag) &&
            (!filter->heaps || is_listed(filter->heaps, heap_name(snapshot, node->heap)));
    }
}

static void add_up(struct retention *retention) {
    const struct snapshot *snapshot = retention->sites->snapshot;
    const struct dominators *tree = &retention->tree;
    retention->extent = g_new0(uint32_t, retention->holding.graph.vertices);
    retention->bytes = g_new0(uint64_t, retention->holding.graph.vertices);
    for (uint32_t node = 0; node < snapshot->nodes.count; node++)
        if (retention->counts[node]) retention->bytes[node] = snapshot->nodes.at[node].size;
    for (uint32_t i = tree->count; i--;) {
        uint32_t vertex = tree->order[i];
        retention->extent[vertex]++;
        if (!i) break;
        retention->extent[tree->parent[vertex]] += retention->extent[vertex];
        retention->bytes[tree->parent[vertex]] += retention->bytes[vertex];
    }
}

struct retention *retention_new(const struct sites *sites, const struct filter *filter) {
    struct retention *retention = g_new0(struct retention, 1);
    retention->sites = sites;
    progress_show("finding types", 0, 0);
    retention->typing = typing_new(sites);
    progress_show("finding owners", 0, 3);
    retention->holding = holding_build(sites, retention->typing);
    progress_show("finding owners", 1, 3);
    retention->tree = digraph_dominators(&retention->holding.graph, retention->holding.top);
    progress_show("finding owners", 2, 3);
    find_ways(retention);
    drop_fields(retention);
    apply_filter(retention, filter);
    add_up(retention);
    retention->sharing =
        sharing_find(sites->snapshot, &retention->holding, &retention->tree, retention->bytes);
    digraph_clear(&retention->holding.graph);
    g_clear_pointer(&retention->holding.edges, g_free);
    return retention;
}

void retention_free(struct retention *retention) {
    typing_free(retention->typing);
    holding_clear(&retention->holding);
    dominators_clear(&retention->tree);
    g_free(retention->extent);
    g_free(retention->bytes);
    g_free(retention->counts);
    g_free(retention->edges);
    g_free(retention->has_other_way);
    sharing_clear(&retention->sharing);
    g_free(retention);
}

struct way retention_way(const struct retention *retention, uint32_t node) {
    const struct snapshot *snapshot = retention->sites->snapshot;
    uint32_t owner = retention->tree.parent[node], edge = retention->edges[node];
    enum vertex_role role = holding_role(&retention->holding, owner);
    struct way way = {NULL, SNAPSHOT_NONE, false};
    if (role != VERTEX_NODE && role != VERTEX_ROOT) return way;
    uint32_t holder = role == VERTEX_NODE ? owner : holding_word(&retention->holding, edge)->region;
    way.field = typing_field(retention->typing, holder, edge);
    way.has_others = way.field && retention->has_other_way[node];
    if (role == VERTEX_NODE) {
        way.offset = snapshot->edges.at[edge].offset;
        return way;
    }
    const struct root *root = holding_root(&retention->holding, owner);
    if (root->is_variable && root->kind == SNAPSHOT_ROOT_GLOBAL)
        way.offset = holder_region(snapshot, holder)->root.place.offset +
                     snapshot->edges.at[edge].offset - root->start;
    return way;
}

const struct sharers *retention_sharers(const struct retention *retention, uint32_t node) {
    return retention->tree.parent[node] == retention->holding.top
               ? retention->sharing.sets->pdata[retention->sharing.set_of[node]]
               : NULL;
}

static int compare_with_node(const void *key, const void *element) {
    uint64_t address = *(const uint64_t *)key;
    const struct snapshot_node *node = element;
    return address < node->address ? -1 : address - node->address >= MAX(node->size, 1);
}

uint32_t node_at(const struct snapshot *snapshot, uint64_t address) {
    if (!snapshot->nodes.count) return SNAPSHOT_NONE;
    const struct snapshot_node *node = bsearch(&address, snapshot->nodes.at, snapshot->nodes.count,
                                               sizeof *node, compare_with_node);
    return node ? (uint32_t)(node - snapshot->nodes.at) : SNAPSHOT_NONE;
}
