#include "graph/kinds.h"

enum {
    /* A step is a link if at least 1 in 16 of its uses lies below another use. With a much larger
     * number, one accident would merge blocks everywhere. With a much smaller one, each level of a
     * shallow tree would get its own entry. */
    USES_PER_NESTING = 16,
    /* A chain of this many untyped blocks, each held at the same offset, is a list whatever their
     * sizes. A shorter chain may be objects that own each other through their first members. */
    LIST_LENGTH = 8,
};

/* A step says that a node of kind `owner` owns a node of kind `owned` through `field`. In a list or
 * a tree, the same step occurs again below itself (a nesting). The step to a node's payload does
 * not. */
struct step {
    uint32_t owner, owned;
    const char *field;
    uint64_t uses, nestings;
    /* The preorder position at which the subtree of the current outermost use ends. */
    uint32_t open_until;
    bool is_judged, is_link;
};

static guint kind_hash(const void *key) {
    const struct kind *kind = key;
    return g_direct_hash(kind->name) ^ g_int64_hash(&kind->size);
}

static gboolean kind_equal(const void *left, const void *right) {
    const struct kind *a = left, *b = right;
    return a->name == b->name && a->size == b->size && a->is_plumbing == b->is_plumbing;
}

static guint step_hash(const void *key) {
    const struct step *step = key;
    return step->owner * 0x9e3779b1U + step->owned + g_direct_hash(step->field);
}

static gboolean step_equal(const void *left, const void *right) {
    const struct step *a = left, *b = right;
    return a->owner == b->owner && a->owned == b->owned && a->field == b->field;
}

struct kinds kinds_new(void) {
    return (struct kinds){g_ptr_array_new_with_free_func(g_free),
                          g_hash_table_new(kind_hash, kind_equal),
                          g_hash_table_new_full(step_hash, step_equal, g_free, NULL)};
}

void kinds_clear(struct kinds *kinds) {
    g_hash_table_unref(kinds->steps);
    g_hash_table_unref(kinds->by_type);
    g_ptr_array_unref(kinds->all);
}

uint32_t *kinds_sort_nodes(struct kinds *kinds, const struct retention *retention) {
    const struct snapshot *snapshot = retention->sites->snapshot;
    uint32_t *kind_of = g_new(uint32_t, snapshot->nodes.count);
    for (uint32_t node = 0; node < snapshot->nodes.count; node++) {
        struct node_type type = typing_node(retention->typing, node);
        struct kind key = {type.name, type.name ? 0 : snapshot->nodes.at[node].size,
                           type.is_plumbing ||
                               snapshot->nodes.at[node].traits & SNAPSHOT_NODE_INTERNAL,
                           .index = kinds->all->len, .site = SNAPSHOT_NONE};
        struct kind *kind = g_hash_table_lookup(kinds->by_type, &key);
        if (!kind) {
            g_ptr_array_add(kinds->all, kind = g_memdup2(&key, sizeof key));
            g_hash_table_add(kinds->by_type, kind);
        }
        kind->is_at_most |= type.is_at_most;
        kind_of[node] = kind->index;
    }
    return kind_of;
}

void kinds_take_census(struct kinds *kinds, const struct retention *retention,
                       const uint32_t *kind_of, bool is_newest) {
    const struct snapshot *snapshot = retention->sites->snapshot;
    g_autofree uint32_t *open_until = g_new0(uint32_t, kinds->all->len);
    for (uint32_t place = 0; place < retention->tree.count; place++) {
        uint32_t node = retention->tree.order[place];
        if (node >= snapshot->nodes.count) continue;
        struct kind *kind = kinds->all->pdata[kind_of[node]];
        struct census *census = is_newest ? &kind->newest : &kind->oldest;
        if (place >= open_until[kind->index]) {
            census->retained += retention->bytes[node];
            open_until[kind->index] = place + retention->extent[node];
        }
        if (!retention->counts[node]) continue;
        census->objects += typing_node(retention->typing, node).objects;
        census->blocks++;
        census->bytes += snapshot->nodes.at[node].size;
    }
}

static bool is_owned_by_node(const struct retention *retention, uint32_t vertex) {
    return vertex < retention->holding.top &&
           retention->tree.parent[vertex] < retention->holding.top;
}

static struct step *step_to(struct kinds *kinds, const struct retention *retention,
                            const uint32_t *kind_of, uint32_t node) {
    struct step key = {.owner = kind_of[retention->tree.parent[node]],
                       .owned = kind_of[node],
                       .field = retention_way(retention, node).field};
    struct step *step = g_hash_table_lookup(kinds->steps, &key);
    if (!step) g_hash_table_add(kinds->steps, step = g_memdup2(&key, sizeof key));
    return step;
}

static bool step_is_link(const struct kinds *kinds, struct step *step) {
    const struct kind *owned = kinds->all->pdata[step->owned];
    if (!step->is_judged)
        step->is_link = (step->owner == step->owned && !owned->is_plumbing) ||
                        (step->nestings > 1 && step->nestings * USES_PER_NESTING >= step->uses);
    step->is_judged = true;
    return step->is_link;
}

static bool is_untyped(const struct kinds *kinds, uint32_t kind) {
    return !((const struct kind *)kinds->all->pdata[kind])->name;
}

/* Finds lists by LIST_LENGTH's rule. Their nodes may all differ in size, so that no step
 * repeats. */
static void link_by_offset(const struct kinds *kinds, const struct retention *retention,
                           const uint32_t *kind_of, bool *links) {
    const struct dominators *tree = &retention->tree;
    g_autofree uint8_t *run = g_new0(uint8_t, retention->holding.top); /* by node: chain length */
    for (uint32_t place = 0; place < tree->count; place++) {
        uint32_t node = tree->order[place], owner = tree->parent[node];
        if (!is_owned_by_node(retention, node) || !is_untyped(kinds, kind_of[node]) ||
            !is_untyped(kinds, kind_of[owner]))
            continue;
        bool goes_on = run[owner] && retention_way(retention, node).offset ==
                                         retention_way(retention, owner).offset;
        run[node] = goes_on ? MIN(run[owner] + 1, LIST_LENGTH) : 1;
        if (run[node] < LIST_LENGTH) continue;
        links[node] = true;
        for (uint32_t above = owner; run[above] < LIST_LENGTH; above = tree->parent[above]) {
            links[above] = true;
            if (run[above] == 1) break;
        }
    }
}

bool *kinds_find_links(struct kinds *kinds, const struct retention *retention,
                       const uint32_t *kind_of) {
    for (uint32_t place = 0; place < retention->tree.count; place++) {
        uint32_t node = retention->tree.order[place];
        if (!is_owned_by_node(retention, node)) continue;
        struct step *step = step_to(kinds, retention, kind_of, node);
        step->uses++;
        if (place < step->open_until)
            step->nestings++;
        else
            step->open_until = place + retention->extent[node];
    }
    bool *links = g_new(bool, retention->holding.top);
    for (uint32_t node = 0; node < retention->holding.top; node++)
        links[node] = is_owned_by_node(retention, node) &&
                      step_is_link(kinds, step_to(kinds, retention, kind_of, node));
    link_by_offset(kinds, retention, kind_of, links);
    return links;
}
