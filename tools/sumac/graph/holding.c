#include "graph/holding.h"

#include <stdlib.h>

/* How firmly a node or a region is held. An edge to a surely held node becomes an arc only if the
 * edge is not doubtful and its holder is surely held too. An edge to a doubtfully held node becomes
 * an arc only if its holder is not lost. So neither a stale word nor a lost block takes a block
 * from its true owner, or makes it shared. */
enum strength { UNREACHED, LOST_WITH_ANOTHER, HELD_DOUBTFULLY, HELD_SURELY };

/* An arc that has not been added yet. */
struct pointer {
    uint32_t target, edge;
    const char *field;
};

struct builder {
    struct holding holding;
    const struct snapshot *snapshot;
    const struct typing *typing;
    bool *is_doubtful; /* by edge */
    uint8_t *strength; /* by holder */
    GArray *pointers;  /* of the vertex that is being built */
};

#define EACH_EDGE(edge, snapshot, holder)                                                          \
    for (uint32_t(edge) = snapshot_first_edge(snapshot, holder),                                   \
        edges_end = snapshot_first_edge(snapshot, (holder) + 1);                                   \
         (edge) < edges_end; (edge)++)

/* Besides the edges that typing doubts, every edge of a tool's block is doubtful: a tool may point
 * to the game's blocks, but does not own them. */
static void find_doubtful_edges(struct builder *builder) {
    const struct snapshot *snapshot = builder->snapshot;
    for (uint32_t holder = 0; holder < snapshot_holder_count(snapshot); holder++) {
        bool is_internal = holder < snapshot->nodes.count &&
                           snapshot->nodes.at[holder].traits & SNAPSHOT_NODE_INTERNAL;
        EACH_EDGE(edge, snapshot, holder) {
            builder->is_doubtful[edge] =
                is_internal || typing_is_doubtful(builder->typing, holder, edge);
        }
    }
}

/* Whether debug information declares both the pointer and what it points to. */
static bool is_declared(const struct builder *builder, uint32_t holder, uint32_t edge) {
    const struct typing *typing = builder->typing;
    if (builder->is_doubtful[edge] ||
        !typing_node(typing, builder->snapshot->edges.at[edge].target).name)
        return false;
    if (holder >= builder->snapshot->nodes.count) return typing_variable(typing, holder, edge).type;
    return typing_node(typing, holder).is_plumbing || typing_field(typing, holder, edge);
}

/* A stack points to whatever its thread is working on, and keeps stale pointers to earlier work. So
 * if declared pointers lead from a variable to a block, an edge to that block from a stack or a
 * register only borrows it, and is marked doubtful. */
static void find_borrowing_edges(struct builder *builder) {
    const struct snapshot *snapshot = builder->snapshot;
    uint32_t holders = snapshot_holder_count(snapshot), count = 0;
    g_autofree uint32_t *queue = g_new(uint32_t, holders);
    g_autofree bool *is_owned = g_new0(bool, holders);
    for (uint32_t region = snapshot->nodes.count; region < holders; region++)
        queue[count++] = region;
    for (uint32_t next = 0; next < count; next++) {
        EACH_EDGE(edge, snapshot, queue[next]) {
            uint32_t target = snapshot->edges.at[edge].target;
            if (!is_owned[target] && is_declared(builder, queue[next], edge))
                is_owned[queue[count++] = target] = true;
        }
    }
    for (uint32_t region = snapshot->nodes.count; region < holders; region++) {
        if (!holder_is_stack_or_registers(snapshot, region)) continue;
        EACH_EDGE(edge, snapshot, region) {
            builder->is_doubtful[edge] |= is_owned[snapshot->edges.at[edge].target];
        }
    }
}

/* Gives `strength` to every unreached node that the `count` holders in `queue` lead to, and appends
 * those nodes to `queue`. Returns its new length. */
static uint32_t spread(struct builder *builder, enum strength strength, uint32_t *queue,
                       uint32_t count) {
    for (uint32_t next = 0; next < count; next++) {
        EACH_EDGE(edge, builder->snapshot, queue[next]) {
            uint32_t target = builder->snapshot->edges.at[edge].target;
            if (!builder->strength[target] &&
                !(strength == HELD_SURELY && builder->is_doubtful[edge]))
                builder->strength[queue[count++] = target] = strength;
        }
    }
    return count;
}

static void find_strengths(struct builder *builder) {
    const struct snapshot *snapshot = builder->snapshot;
    g_autofree uint32_t *queue = g_new(uint32_t, snapshot_holder_count(snapshot));
    uint32_t count = 0;
    for (uint32_t region = snapshot->nodes.count; region < snapshot_holder_count(snapshot);
         region++)
        builder->strength[queue[count++] = region] = HELD_SURELY;
    spread(builder, HELD_DOUBTFULLY, queue, spread(builder, HELD_SURELY, queue, count));

    for (uint32_t node = 0; node < snapshot->nodes.count; node++) {
        if (builder->strength[node] >= HELD_DOUBTFULLY) continue;
        EACH_EDGE(edge, snapshot, node) {
            uint8_t *strength = &builder->strength[snapshot->edges.at[edge].target];
            if (!*strength && !builder->is_doubtful[edge]) *strength = LOST_WITH_ANOTHER;
        }
    }
}

static bool edge_counts(const struct builder *builder, uint32_t holder, uint32_t edge) {
    enum strength from = builder->strength[holder];
    enum strength to = builder->strength[builder->snapshot->edges.at[edge].target];
    if (to == HELD_SURELY) return from == HELD_SURELY && !builder->is_doubtful[edge];
    if (to == HELD_DOUBTFULLY) return from >= HELD_DOUBTFULLY;
    return to == UNREACHED || !builder->is_doubtful[edge];
}

/* Adds an edge to `builder->pointers`, unless it has the same target and field as the previous
 * pointer, as a vector's end has after its beginning. */
static void note_edge(struct builder *builder, uint32_t holder, uint32_t edge) {
    struct pointer new = {builder->snapshot->edges.at[edge].target, edge,
                          typing_field(builder->typing, holder, edge)};
    GArray *pointers = builder->pointers;
    const struct pointer *last =
        pointers->len ? &g_array_index(pointers, struct pointer, pointers->len - 1) : NULL;
    if (!last || last->target != new.target || last->field != new.field)
        g_array_append_val(pointers, new);
}

static void note_vertex(struct builder *builder, uint32_t vertex) {
    g_array_append_vals(builder->pointers, &(struct pointer){vertex, SNAPSHOT_NONE, NULL}, 1);
}

static void set_arcs(struct holding *holding, uint32_t vertex, const struct pointer *pointers,
                     guint count) {
    struct digraph *graph = &holding->graph;
    graph->first[vertex] = graph->arcs;
    for (guint i = 0; i < count; i++) {
        holding->edges[graph->arcs] = pointers[i].edge;
        graph->targets[graph->arcs++] = pointers[i].target;
    }
    graph->end[vertex] = graph->arcs;
}

/* Makes `builder->pointers` the arcs of `vertex`. Several pointers in one field go through a new
 * vertex for that field. */
static void finish_vertex(struct builder *builder, uint32_t vertex) {
    struct holding *holding = &builder->holding;
    struct pointer *pointers = (struct pointer *)builder->pointers->data;
    guint kept = 0;
    for (guint first = 0, end; first < builder->pointers->len; first = end) {
        struct pointer pointer = pointers[first];
        for (end = first + 1; end < builder->pointers->len; end++)
            if (!pointer.field || pointers[end].field != pointer.field) break;
        if (end - first > 1) {
            pointer.target = holding->graph.vertices++;
            set_arcs(holding, pointer.target, pointers + first, end - first);
        }
        pointers[kept++] = pointer;
    }
    set_arcs(holding, vertex, pointers, kept);
    g_array_set_size(builder->pointers, 0);
}

static void add_nodes(struct builder *builder) {
    for (uint32_t node = 0; node < builder->snapshot->nodes.count; node++) {
        EACH_EDGE(edge, builder->snapshot, node) {
            if (edge_counts(builder, node, edge)) note_edge(builder, node, edge);
        }
        finish_vertex(builder, node);
    }
}

static int by_root(const void *left, const void *right) {
    const struct root_word *a = left, *b = right;
    return (a->root > b->root) - (a->root < b->root);
}

static void add_roots(struct builder *builder, const struct sites *sites) {
    struct holding *holding = &builder->holding;
    const struct snapshot *snapshot = builder->snapshot;
    holding->words = g_array_new(false, false, sizeof(struct root_word));
    for (uint32_t region = snapshot->nodes.count; region < snapshot_holder_count(snapshot);
         region++) {
        EACH_EDGE(edge, snapshot, region) {
            if (edge_counts(builder, region, edge))
                g_array_append_vals(holding->words, &(struct root_word){region, edge, 0}, 1);
        }
    }
    holding->roots = roots_find(sites, builder->typing, &holding->graph, holding->words);
    holding->first_root = holding->graph.vertices;
    holding->graph.vertices += holding->roots->len;

    g_autoptr(GArray) sorted = g_array_copy(holding->words);
    g_array_sort(sorted, by_root);
    for (guint i = 0; i < sorted->len; i++) {
        const struct root_word *word = &g_array_index(sorted, struct root_word, i);
        note_edge(builder, word->region, word->edge);
        if (i + 1 == sorted->len || word[1].root != word->root)
            finish_vertex(builder, holding->first_root + word->root);
    }
}

/* Returns the heads of the lost memory. A head is a lost node that nothing points to, or one node
 * of a cycle that nothing outside the cycle points to.
 *
 * The first pass floods from each unmarked lost node. No flood reaches the start of a later flood.
 * The second pass repeats the floods in reverse order, so a start that is still unmarked at its
 * turn has no other start above it, and is a head. */
static GArray *find_lost_heads(const struct builder *builder, uint32_t *marks, uint32_t *queue) {
    const struct digraph *graph = &builder->holding.graph;
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t node = 0; node < builder->snapshot->nodes.count; node++)
        if (builder->strength[node] < HELD_DOUBTFULLY &&
            digraph_flood(graph, node, 1, marks, queue))
            g_array_append_val(starts, node);
    GArray *heads = g_array_new(false, false, sizeof(uint32_t));
    memset(marks, 0, graph->vertices * sizeof *marks);
    for (guint i = starts->len; i--;)
        if (digraph_flood(graph, g_array_index(starts, uint32_t, i), 1, marks, queue))
            g_array_append_val(heads, g_array_index(starts, uint32_t, i));
    memset(marks, 0, graph->vertices * sizeof *marks);
    return heads;
}

/* Adds the arcs of the `lost` vertex. Any node that leads to a head is in a cycle with that head.
 * No block of a cycle owns another, so the cycle gets a vertex that points to all of them. */
static void add_lost(struct builder *builder) {
    struct holding *holding = &builder->holding;
    holding->first_cycle = holding->graph.vertices;
    g_autofree uint32_t *marks = g_new0(uint32_t, holding->graph.vertices);
    g_autofree uint32_t *queue = g_new(uint32_t, holding->graph.vertices);
    g_autoptr(GArray) heads = find_lost_heads(builder, marks, queue);
    g_auto(Digraph) holders = heads->len ? digraph_reversed(&holding->graph) : (Digraph){0};
    for (guint i = 0; i < heads->len; i++) {
        uint32_t *head = &g_array_index(heads, uint32_t, i);
        uint32_t count = digraph_flood(&holders, *head, 1, marks, queue);
        if (count == 1) continue;
        for (uint32_t member = 0; member < count; member++)
            if (queue[member] < holding->top) note_vertex(builder, queue[member]);
        finish_vertex(builder, *head = holding->graph.vertices++);
    }
    for (guint i = 0; i < heads->len; i++) note_vertex(builder, g_array_index(heads, uint32_t, i));
    finish_vertex(builder, holding->lost);
}

struct holding holding_build(const struct sites *sites, const struct typing *typing) {
    const struct snapshot *snapshot = sites->snapshot;
    size_t nodes = snapshot->nodes.count, edges = snapshot->edges.count;
    /* Upper bounds. Each root, field and cycle uses up at least one edge, and needs one more arc
     * that leads to it. Each lost node may need such an arc too. The unused part of the arrays is
     * never touched, so it costs no memory. */
    size_t most_vertices = nodes + 2 + 2 * edges, most_arcs = nodes + 1 + 3 * edges;
    g_autofree bool *is_doubtful = g_new(bool, edges);
    g_autofree uint8_t *strength = g_new0(uint8_t, snapshot_holder_count(snapshot));
    g_autoptr(GArray) pointers = g_array_new(false, false, sizeof(struct pointer));
    struct builder builder = {
        {.graph = {nodes + 2, 0, g_new0(uint32_t, most_vertices), g_new0(uint32_t, most_vertices),
                   g_new(uint32_t, most_arcs)},
         .edges = g_new(uint32_t, most_arcs),
         .top = nodes,
         .lost = nodes + 1},
        snapshot,
        typing,
        is_doubtful,
        strength,
        pointers};
    find_doubtful_edges(&builder);
    find_borrowing_edges(&builder);
    find_strengths(&builder);
    add_nodes(&builder);
    add_roots(&builder, sites);
    snapshot_release_pages(snapshot);
    add_lost(&builder);
    for (guint root = 0; root < builder.holding.roots->len; root++)
        note_vertex(&builder, builder.holding.first_root + root);
    note_vertex(&builder, builder.holding.lost);
    finish_vertex(&builder, builder.holding.top);
    return builder.holding;
}

void holding_clear(struct holding *holding) {
    digraph_clear(&holding->graph);
    g_clear_pointer(&holding->edges, g_free);
    g_clear_pointer(&holding->roots, g_array_unref);
    g_clear_pointer(&holding->words, g_array_unref);
}

enum vertex_role holding_role(const struct holding *holding, uint32_t vertex) {
    if (vertex < holding->top) return VERTEX_NODE;
    if (vertex <= holding->lost) return vertex == holding->top ? VERTEX_TOP : VERTEX_LOST;
    if (vertex >= holding->first_cycle) return VERTEX_CYCLE;
    return vertex - holding->first_root < holding->roots->len ? VERTEX_ROOT : VERTEX_FIELD;
}

static int by_edge(const void *left, const void *right) {
    const struct root_word *a = left, *b = right;
    return (a->edge > b->edge) - (a->edge < b->edge);
}

const struct root_word *holding_word(const struct holding *holding, uint32_t edge) {
    if (!holding->words->len) return NULL;
    return bsearch(&(struct root_word){.edge = edge}, holding->words->data, holding->words->len,
                   sizeof(struct root_word), by_edge);
}
