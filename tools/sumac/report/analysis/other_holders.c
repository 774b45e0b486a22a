/* Finds what else points to a leak's blocks, besides the chain that the report shows. Two holders
 * are of one kind if they have the same root and the same field. If the field is unknown, their
 * line takes its place. */
#include "report/analysis.h"

#include "binary/type_index.h"
#include "graph/roots.h"

/* comes_from_row looks this far up a holder's chain. Without a limit, a long list would take
 * quadratic time. */
enum { MOST_STEPS = 64 };

/* How a node is reached on a shortest chain of edges that are not doubtful. */
struct way {
    uint32_t holder, edge;
    uint32_t depth; /* 1 if a region holds it; 0 if nothing leads to it */
    uint32_t top;   /* the node at depth 1 */
    /* The node itself; or if plumbing holds it, the topmost block of that plumbing. */
    uint32_t owned;
};

struct search {
    struct analysis *analysis;
    struct group **rows; /* by node; see held_row */
    /* A cache, by a region's edge, counted from the first region's first edge. */
    const char **root_names;
    GHashTable *kinds; /* struct kind */
};

struct kind {
    uint64_t key;
    struct group *row;
    uint32_t depth; /* the depth of the way through `other` */
    struct other_holder other;
};

static bool is_region(const struct snapshot *snapshot, uint32_t holder) {
    return holder >= snapshot->nodes.count;
}

static struct way way_through(const struct analysis *analysis, uint32_t holder, uint32_t edge) {
    uint32_t node = analysis->snapshot->edges.at[edge].target;
    if (is_region(analysis->snapshot, holder)) return (struct way){holder, edge, 1, node, node};
    struct way above = analysis->ways[holder];
    return (struct way){holder, edge, above.depth + 1, above.top,
                        typing_node(analysis->typing, holder).is_plumbing ? above.owned : node};
}

static void follow_edges(const struct analysis *analysis, uint32_t holder, GArray *queue) {
    const struct snapshot *snapshot = analysis->snapshot;
    for (uint32_t edge = snapshot_first_edge(snapshot, holder);
         edge < snapshot_first_edge(snapshot, holder + 1); edge++) {
        uint32_t node = snapshot->edges.at[edge].target;
        if (analysis->ways[node].depth || typing_is_doubtful(analysis->typing, holder, edge))
            continue;
        analysis->ways[node] = way_through(analysis, holder, edge);
        g_array_append_val(queue, node);
    }
}

static void find_ways(struct analysis *analysis) {
    const struct snapshot *snapshot = analysis->snapshot;
    analysis->ways = g_new0(struct way, snapshot->nodes.count + 1);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = (uint32_t)snapshot->nodes.count; i < snapshot_holder_count(snapshot); i++)
        follow_edges(analysis, i, queue);
    for (guint i = 0; i < queue->len; i++)
        follow_edges(analysis, g_array_index(queue, uint32_t, i), queue);
}

/* The root of one of a region's edges. */
static struct snapshot_root root_of(const struct snapshot *snapshot, struct way way) {
    struct snapshot_root root = holder_region(snapshot, way.holder)->root;
    root.place.offset += snapshot->edges.at[way.edge].offset;
    return root;
}

static struct way top_of(const struct analysis *analysis, struct way way) {
    return way.depth == 1 ? way : analysis->ways[way.top];
}

static const char *root_name(const struct search *search, struct way top) {
    const struct snapshot *snapshot = search->analysis->snapshot;
    uint32_t first = snapshot_first_edge(snapshot, (uint32_t)snapshot->nodes.count);
    const char **name = &search->root_names[top.edge - first];
    struct snapshot_root root = root_of(snapshot, top);
    /* Otherwise each word of an unnamed variable would be a kind of its own. */
    if (root.kind == SNAPSHOT_ROOT_GLOBAL && !*name &&
        !typing_variable(search->analysis->typing, top.holder, top.edge).name)
        root.place.offset = 0;
    return *name ?: (*name = describe_root(search->analysis->sites, &root));
}

static uint64_t kind_key(const struct search *search, const struct group *row, struct way way) {
    const struct analysis *analysis = search->analysis;
    uint64_t key = hash_together(row->index, (uintptr_t)root_name(search, top_of(analysis, way)));
    if (way.owned != analysis->snapshot->edges.at[way.edge].target) way = analysis->ways[way.owned];
    const char *field = field_of_edge(analysis, way.holder, way.edge);
    if (field || way.depth == 1) return hash_together(key, (uintptr_t)field);
    struct origin origin = analysis_origin(analysis, node_site(analysis->snapshot, way.holder));
    return hash_together(hash_together(key, origin.line),
                         origin.file ? (uintptr_t)origin.file : (uintptr_t)origin.frame);
}

/* The row that counts the node. NULL if there is none, or if the row's chain does not start at a
 * root. */
static struct group *held_row(const struct snapshot *snapshot, struct group **group_of,
                              uint32_t node) {
    uint32_t block = snapshot->nodes.at[node].block;
    struct group *row = block == SNAPSHOT_NONE || !group_of[block] ? NULL : group_of[block]->row;
    return row && row->chain_end != SNAPSHOT_NONE &&
                   snapshot->verdicts.at[row->chain_end].reach == SNAPSHOT_HELD
               ? row
               : NULL;
}

/* Whether the pointer is in one of the row's own blocks, or in a block that they hold. Such a
 * pointer keeps nothing alive. */
static bool comes_from_row(const struct search *search, const struct group *row, struct way way) {
    for (int step = 0; way.depth > 1 && step < MOST_STEPS; step++) {
        if (search->rows[way.holder] == row) return true;
        way = search->analysis->ways[way.holder];
    }
    return false;
}

static void count_edge(struct search *search, uint32_t holder, uint32_t edge) {
    const struct analysis *analysis = search->analysis;
    struct group *row = search->rows[analysis->snapshot->edges.at[edge].target];
    /* A pointer in a stack or a register is usually stale, and otherwise short-lived. */
    if (!row || holder_is_stack_or_registers(analysis->snapshot, holder)) return;
    struct way way = way_through(analysis, holder, edge);
    if (comes_from_row(search, row, way) || typing_is_doubtful(analysis->typing, holder, edge))
        return;
    struct kind new = {kind_key(search, row, way), row, way.depth, {holder, edge, 0}};
    struct kind *kind = g_hash_table_lookup(search->kinds, &new);
    if (!kind) g_hash_table_add(search->kinds, kind = g_memdup2(&new, sizeof new));
    if (way.depth < kind->depth) {
        kind->depth = way.depth;
        kind->other = (struct other_holder){holder, edge, kind->other.pointers};
    }
    kind->other.pointers++;
}

/* Removes the kind of holder that the row's own chain shows. */
static void remove_shown(struct search *search, const struct group *row) {
    const struct analysis *analysis = search->analysis;
    uint32_t holder, edge;
    if (row->chain_end == SNAPSHOT_NONE ||
        !edge_of_verdict(analysis, row->chain_end, &holder, &edge) ||
        (!is_region(analysis->snapshot, holder) && !analysis->ways[holder].depth))
        return;
    g_hash_table_remove(search->kinds,
                        &(uint64_t){kind_key(search, row, way_through(analysis, holder, edge))});
}

static int most_pointers_first(const void *left, const void *right) {
    const struct other_holder *a = left, *b = right;
    if (a->pointers != b->pointers) return a->pointers > b->pointers ? -1 : 1;
    return (a->edge > b->edge) - (a->edge < b->edge);
}

static bool has_held_row(const struct analysis *analysis) {
    for (guint i = 0; i < analysis->ranked->len; i++)
        if (((struct group *)analysis->ranked->pdata[i])->held.blocks) return true;
    return false;
}

void find_other_holders(struct analysis *analysis, struct group **group_of) {
    const struct snapshot *snapshot = analysis->snapshot;
    if (!analysis->typing || !has_held_row(analysis)) return;
    find_ways(analysis);
    uint32_t nodes = (uint32_t)snapshot->nodes.count;
    g_autofree const char **root_names =
        g_new0(const char *, snapshot->edges.count - snapshot_first_edge(snapshot, nodes) + 1);
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autofree struct group **rows = g_new(struct group *, nodes);
    for (uint32_t node = 0; node < nodes; node++) rows[node] = held_row(snapshot, group_of, node);
    struct search search = {analysis, rows, root_names, kinds};
    for (uint32_t holder = 0; holder < snapshot_holder_count(snapshot); holder++) {
        if (holder < nodes && !analysis->ways[holder].depth) continue;
        for (uint32_t edge = snapshot_first_edge(snapshot, holder);
             edge < snapshot_first_edge(snapshot, holder + 1); edge++)
            count_edge(&search, holder, edge);
    }
    for (guint i = 0; i < analysis->ranked->len; i++)
        remove_shown(&search, analysis->ranked->pdata[i]);

    GHashTableIter each;
    g_hash_table_iter_init(&each, kinds);
    for (void *found; g_hash_table_iter_next(&each, &found, NULL);) {
        struct kind *kind = found;
        if (!kind->row->others) kind->row->others = g_array_new(false, false, sizeof kind->other);
        g_array_append_val(kind->row->others, kind->other);
    }
    for (guint i = 0; i < analysis->ranked->len; i++) {
        struct group *row = analysis->ranked->pdata[i];
        if (row->others) g_array_sort(row->others, most_pointers_first);
    }
}

/* `edge` is SNAPSHOT_NONE if the next link is left out. */
static struct link link_of_node(const struct analysis *analysis, uint32_t holder, uint32_t edge) {
    const struct snapshot *snapshot = analysis->snapshot;
    const struct snapshot_node *node = &snapshot->nodes.at[holder];
    return (struct link){analysis_origin(analysis, node_site(snapshot, holder)),
                         sites_class(analysis->sites, node->first_word),
                         edge == SNAPSHOT_NONE ? NULL : field_of_edge(analysis, holder, edge),
                         edge == SNAPSHOT_NONE ? SNAPSHOT_NONE : snapshot->edges.at[edge].offset,
                         1,
                         node->block == SNAPSHOT_NONE ||
                             snapshot->blocks.at[node->block].state == SNAPSHOT_UNTRACKED};
}

uint32_t group_other_chain(const struct analysis *analysis, const struct group *group, guint number,
                           struct chain *chain) {
    struct other_holder other = g_array_index(group->others, struct other_holder, number);
    struct way way = way_through(analysis, other.holder, other.edge), top = top_of(analysis, way);
    struct snapshot_root root = root_of(analysis->snapshot, top);
    chain_start(analysis, chain, &root, field_of_edge(analysis, top.holder, top.edge));
    for (int steps = 0; way.depth > 1 && chain_has_room(chain, steps); steps++) {
        chain_add_link(chain, link_of_node(analysis, way.holder, way.edge));
        way = analysis->ways[way.holder];
    }
    if (way.depth > 1) {
        chain->links[chain->count++] = link_of_node(analysis, way.top, SNAPSHOT_NONE);
        chain->left_out = way.depth - 2;
    }
    chain_finish(chain);
    return other.pointers;
}
