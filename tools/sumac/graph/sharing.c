#include "graph/sharing.h"

#include <stdlib.h>

enum {
    NEAREST = MOST_SHARERS + 1, /* the extra root tells whether to set `has_more` */
    /* An ordinary step along a pointer costs 1. An owner nearly always points to a block's start,
     * but a stale word lands anywhere in the block that has since taken its address. So a pointer
     * into a block costs this much extra. With a far higher cost, one stale word would beat a true
     * pointer to a base class. */
    INTERIOR_COST = 12,
    /* The cost of a step out of a stack, which has stale words, and locals that only borrow. */
    STACK_COST = 4,
    /* A large block that the game has not filled still has the words of the many small blocks that
     * were there before. A step out of a block of BUFFER_BYTES or more must therefore cost more
     * than the way down a balanced tree. */
    BUFFER_BYTES = 4096,
    BUFFER_COST = 16,
};

struct tally_of_set {
    /* Without `has_more`, the names are alphabetical until put_most_direct_first. */
    struct sharers sharers;
    /* Without `has_more`: by name, the bytes for which that root is the most direct. */
    uint64_t direct_bytes[MOST_SHARERS];
    uint64_t largest_bytes; /* what the set's largest block retains */
};

/* How many of the names form the set's key. */
static size_t key_size(const struct sharers *sharers) {
    return sharers->has_more ? 1 : MOST_SHARERS;
}

static guint sharers_hash(const void *key) {
    const struct sharers *sharers = key;
    guint hash = 0;
    for (size_t i = 0; i < key_size(sharers); i++)
        hash = 31 * hash + g_direct_hash(sharers->names[i]);
    return hash;
}

static gboolean sharers_equal(const void *left, const void *right) {
    const struct sharers *a = left, *b = right;
    return a->has_more == b->has_more &&
           !memcmp(a->names, b->names, key_size(a) * sizeof *a->names);
}

static int alphabetically(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

_Static_assert(INTERIOR_COST + BUFFER_COST <= MOST_COST, "the search has a bucket for each cost");

static uint8_t cost_of_leaving(const struct snapshot *snapshot, const struct holding *holding,
                               uint32_t vertex) {
    enum vertex_role role = holding_role(holding, vertex);
    if (role == VERTEX_NODE)
        return snapshot->nodes.at[vertex].size >= BUFFER_BYTES ? BUFFER_COST : 1;
    return role == VERTEX_ROOT && holding_root(holding, vertex)->kind == SNAPSHOT_ROOT_STACK
               ? STACK_COST
               : 1;
}

static uint32_t *find_most_direct(const struct snapshot *snapshot, const struct holding *holding) {
    const struct digraph *graph = &holding->graph;
    g_autofree uint8_t *costs = g_new0(uint8_t, graph->arcs);
    for (uint32_t from = 0; from < graph->vertices; from++) {
        uint8_t cost = cost_of_leaving(snapshot, holding, from);
        EACH_ARC(arc, graph, from) {
            uint32_t edge = holding->edges[arc];
            bool is_interior = edge != SNAPSHOT_NONE && graph->targets[arc] < holding->top &&
                               snapshot->edges.at[edge].within;
            costs[arc] = cost + (is_interior ? INTERIOR_COST : 0);
        }
    }
    return digraph_cheapest_sources(graph, holding->first_root, holding->roots->len, costs);
}

static struct sharers name_sharers(const struct holding *holding, const uint32_t nearest[NEAREST],
                                   uint32_t direct) {
    struct sharers sharers = {.has_more = nearest[MOST_SHARERS] != NO_VERTEX};
    size_t fixed = sharers.has_more, count = fixed;
    sharers.names[0] = holding_root(holding, direct)->name;
    for (const uint32_t *root = nearest; count < MOST_SHARERS && *root != NO_VERTEX; root++)
        if (!fixed || *root != direct) sharers.names[count++] = holding_root(holding, *root)->name;
    qsort(sharers.names + fixed, count - fixed, sizeof *sharers.names, alphabetically);
    return sharers;
}

static void count_block(struct tally_of_set *set, const struct sharers *sharers, const char *direct,
                        uint64_t bytes) {
    set->sharers.bytes += bytes;
    for (size_t i = 0; !sharers->has_more && i < MOST_SHARERS; i++)
        if (sharers->names[i] == direct) set->direct_bytes[i] += bytes;
    if (bytes <= set->largest_bytes) return;
    set->largest_bytes = bytes;
    memcpy(set->sharers.names, sharers->names, sizeof sharers->names);
}

static void put_most_direct_first(struct tally_of_set *set) {
    const char **names = set->sharers.names;
    size_t best = 0;
    for (size_t i = 1; i < MOST_SHARERS; i++)
        if (set->direct_bytes[i] > set->direct_bytes[best]) best = i;
    const char *name = names[best];
    memmove(names + 1, names, best * sizeof *names);
    names[0] = name;
}

struct sharing sharing_find(const struct snapshot *snapshot, const struct holding *holding,
                            const struct dominators *tree, const uint64_t *bytes) {
    struct sharing sharing = {g_new(uint32_t, holding->top),
                              g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) known = g_hash_table_new(sharers_hash, sharers_equal);
    g_autofree uint32_t *direct = NULL, *nearest = NULL;
    for (uint32_t node = 0; node < holding->top; node++) {
        if (tree->parent[node] != holding->top) continue;
        if (!direct) {
            direct = find_most_direct(snapshot, holding);
            snapshot_release_pages(snapshot);
            nearest = digraph_nearest_sources(&holding->graph, holding->first_root,
                                              holding->roots->len, NEAREST);
        }
        struct sharers sharers =
            name_sharers(holding, nearest + (size_t)node * NEAREST, direct[node]);
        struct tally_of_set *set = g_hash_table_lookup(known, &sharers);
        if (!set) {
            sharers.index = sharing.sets->len;
            g_ptr_array_add(sharing.sets, set = g_new0(struct tally_of_set, 1));
            set->sharers = sharers;
            g_hash_table_add(known, set);
        }
        count_block(set, &sharers, holding_root(holding, direct[node])->name, bytes[node]);
        sharing.set_of[node] = set->sharers.index;
    }
    for (guint i = 0; i < sharing.sets->len; i++) put_most_direct_first(sharing.sets->pdata[i]);
    return sharing;
}

void sharing_clear(struct sharing *sharing) {
    g_clear_pointer(&sharing->set_of, g_free);
    g_clear_pointer(&sharing->sets, g_ptr_array_unref);
}

char *sharers_text(const struct sharers *sharers) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MOST_SHARERS && sharers->names[i]; i++) {
        bool is_last = !sharers->has_more && (i + 1 == MOST_SHARERS || !sharers->names[i + 1]);
        if (i) g_string_append(text, is_last ? " and " : ", ");
        g_string_append(text, sharers->names[i]);
    }
    if (sharers->has_more) g_string_append(text, " and others");
    return g_string_free(text, false);
}
