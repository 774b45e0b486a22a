#include "graph/roots.h"

#include <inttypes.h>

enum {
    /* The pointers of a standard container lie within this many words; a std::deque is the largest.
     * A larger number would join separate globals that happen to share a block. */
    CONTAINER_WORDS = 10,
    /* This many consecutive pointers to blocks of one size and class are taken for an array. Fewer
     * may be separate variables. */
    TABLE_WORDS = 16,
    /* This many evenly spaced pointers are taken for an array, whatever they point to. */
    EVEN_WORDS = 64,
};

struct finder {
    const struct sites *sites;
    const struct snapshot *snapshot;
    const struct typing *typing;
    struct root_word *words;
    uint32_t count;
    bool *is_nameless; /* by word: true if it is in a global that has no symbol */
    uint32_t *joined;  /* by word: the last word that is known to be in the same variable */
};

static const struct snapshot_edge *edge_of(const struct finder *finder, uint32_t word) {
    return &finder->snapshot->edges.at[finder->words[word].edge];
}

static bool are_nameless_in_one_region(const struct finder *finder, uint32_t first, uint32_t last) {
    return finder->is_nameless[first] && finder->is_nameless[last] &&
           finder->words[first].region == finder->words[last].region;
}

static void join_if_close(struct finder *finder, uint32_t first, uint32_t last) {
    if (are_nameless_in_one_region(finder, first, last) &&
        edge_of(finder, last)->offset - edge_of(finder, first)->offset <
            CONTAINER_WORDS * finder->snapshot->process->pointer_size)
        finder->joined[first] = MAX(finder->joined[first], last);
}

/* Joins nearby words if they are the only words that lead to some block, as the three pointers in a
 * std::map's header are. Two floods give each node the first and the last word that leads to it. */
static void join_sharers(struct finder *finder, const struct digraph *graph) {
    g_autofree uint32_t *first = g_new0(uint32_t, graph->vertices);
    g_autofree uint32_t *last = g_new0(uint32_t, graph->vertices);
    g_autofree uint32_t *queue = g_new(uint32_t, graph->vertices);
    for (uint32_t word = 0; word < finder->count; word++)
        digraph_flood(graph, edge_of(finder, word)->target, word + 1, first, queue);
    for (uint32_t word = finder->count; word--;)
        digraph_flood(graph, edge_of(finder, word)->target, word + 1, last, queue);
    for (uint32_t node = 0; node < finder->snapshot->nodes.count; node++)
        if (first[node] != last[node]) join_if_close(finder, first[node] - 1, last[node] - 1);
}

/* Marks the nodes that can be reached from a word's target through nodes of that target's size. */
static void mark_alike(const struct finder *finder, const struct digraph *graph, uint32_t word,
                       uint32_t *marks, uint32_t *queue) {
    const struct snapshot *snapshot = finder->snapshot;
    uint32_t start = edge_of(finder, word)->target, count = 0;
    if (!marks[start]) marks[queue[count++] = start] = word + 1;
    for (uint32_t next = 0; next < count; next++) {
        EACH_ARC(arc, graph, queue[next]) {
            uint32_t to = graph->targets[arc];
            if (!marks[to] && (to >= snapshot->nodes.count ||
                               snapshot->nodes.at[to].size == snapshot->nodes.at[start].size))
                marks[queue[count++] = to] = word + 1;
        }
    }
}

/* Joins neighbouring words that point into one list or tree, even if other words do too. A hash
 * table is a special case: its first word points to the buckets, which point into the list that its
 * third word starts. */
static void join_ends(struct finder *finder, const struct digraph *graph) {
    g_autofree uint32_t *marks = g_new0(uint32_t, graph->vertices);
    g_autofree uint32_t *queue = g_new(uint32_t, graph->vertices);
    for (uint32_t word = 0; word < finder->count; word++)
        if (finder->is_nameless[word]) mark_alike(finder, graph, word, marks, queue);
    for (uint32_t word = 1; word < finder->count; word++) {
        const struct snapshot_edge *before = edge_of(finder, word - 1),
                                   *edge = edge_of(finder, word);
        uint32_t arc = graph->first[before->target];
        bool is_table =
            edge->offset - before->offset == 2 * finder->snapshot->process->pointer_size &&
            arc < graph->end[before->target] && marks[graph->targets[arc]] == marks[edge->target];
        if (is_table || marks[before->target] == marks[edge->target])
            join_if_close(finder, word - 1, word);
    }
}

static bool point_to_alike(const struct finder *finder, uint32_t word, uint32_t other) {
    const struct snapshot_node *a = &finder->snapshot->nodes.at[edge_of(finder, word)->target];
    const struct snapshot_node *b = &finder->snapshot->nodes.at[edge_of(finder, other)->target];
    return a->size == b->size && a->first_word == b->first_word;
}

static void join_tables(struct finder *finder) {
    for (uint32_t first = 0, word = 1; word < finder->count; word++) {
        if (!are_nameless_in_one_region(finder, first, word) ||
            !point_to_alike(finder, first, word))
            first = word;
        else if (word - first + 1 >= TABLE_WORDS)
            finder->joined[first] = MAX(finder->joined[first], word);
    }
}

static uint32_t step_before(const struct finder *finder, uint32_t word) {
    return edge_of(finder, word)->offset - edge_of(finder, word - 1)->offset;
}

static void join_even_runs(struct finder *finder) {
    for (uint32_t first = 0, word = 1; word < finder->count; word++) {
        if (!are_nameless_in_one_region(finder, word - 1, word))
            first = word;
        else if (step_before(finder, word) != step_before(finder, first + 1))
            first = word - 1;
        else if (word - first + 1 >= EVEN_WORDS)
            finder->joined[first] = MAX(finder->joined[first], word);
    }
}

static char *name_thread(const struct snapshot *snapshot, const struct snapshot_root *root) {
    const char *name = snapshot_text(snapshot, root->name);
    if (!root->thread) return g_strdup("a thread");
    if (root->thread == snapshot->process->pid) return g_strdup("the main thread");
    return *name ? g_strdup_printf("thread %" PRIu32 " (%s)", root->thread, name)
                 : g_strdup_printf("thread %" PRIu32, root->thread);
}

static char *name_global(const struct sites *sites, const struct snapshot_root *root,
                         struct variable variable) {
    const struct module *module = sites_address(sites, root->place).module;
    if (!variable.name)
        return g_strdup_printf("%s+0x%" PRIx64, module ? module->name : "", variable.start);
    return module && !module->is_program ? g_strdup_printf("%s in %s", variable.name, module->name)
                                         : g_strdup(variable.name);
}

static char *name_root(const struct sites *sites, const struct snapshot_root *root,
                       struct variable variable) {
    if (root->kind == SNAPSHOT_ROOT_GLOBAL) return name_global(sites, root, variable);
    if (root->kind == SNAPSHOT_ROOT_KEPT) return g_strdup("marked to live forever");
    g_autofree char *thread = name_thread(sites->snapshot, root);
    if (root->kind == SNAPSHOT_ROOT_TLS)
        return g_strdup_printf("%s of %s", variable.name ?: "thread-locals", thread);
    if (root->kind == SNAPSHOT_ROOT_STACK || root->kind == SNAPSHOT_ROOT_REGISTER)
        return g_strdup_printf("the stack of %s", thread);
    const char *name = snapshot_text(sites->snapshot, root->name);
    return *name ? g_strdup_printf("the mapping of %s", name) : g_strdup("mapped memory");
}

static guint root_hash(const void *key) {
    const struct root *root = key;
    return g_direct_hash(root->name) ^ g_int64_hash(&root->start);
}

static gboolean root_equal(const void *left, const void *right) {
    const struct root *a = left, *b = right;
    return a->name == b->name && a->start == b->start && a->kind == b->kind;
}

/* Returns the index of the word's root. A root that is not in `known` is added to it and to
 * `roots`. */
static uint32_t add_root(const struct finder *finder, uint32_t word, struct variable variable,
                         GArray *roots, GHashTable *known) {
    const struct snapshot_root *region =
        &holder_region(finder->snapshot, finder->words[word].region)->root;
    if (!variable.name)
        variable.start =
            finder->is_nameless[word] ? region->place.offset + edge_of(finder, word)->offset : 0;
    struct root root = {
        symbols_intern(finder->sites->symbols, name_root(finder->sites, region, variable)),
        variable.type, region->kind == SNAPSHOT_ROOT_REGISTER ? SNAPSHOT_ROOT_STACK : region->kind,
        variable.name != NULL, variable.start};
    void *index;
    if (g_hash_table_lookup_extended(known, &root, NULL, &index)) return GPOINTER_TO_UINT(index);
    g_hash_table_insert(known, g_memdup2(&root, sizeof root), GUINT_TO_POINTER(roots->len));
    return g_array_append_val(roots, root)->len - 1;
}

static GArray *name_words(const struct finder *finder) {
    GArray *roots = g_array_new(false, false, sizeof(struct root));
    g_autoptr(GHashTable) known = g_hash_table_new_full(root_hash, root_equal, g_free, NULL);
    struct variable previous = {0};
    for (uint32_t i = 0, joined = 0; i < finder->count; i++) {
        struct root_word *word = &finder->words[i];
        struct variable variable = typing_variable(finder->typing, word->region, word->edge);
        bool continues = i && word[-1].region == word->region && variable.name == previous.name &&
                         (variable.name ? variable.start == previous.start
                                        : !finder->is_nameless[i] || i <= joined);
        word->root = continues ? word[-1].root : add_root(finder, i, variable, roots, known);
        joined = MAX(joined, finder->joined[i]);
        previous = variable;
    }
    return roots;
}

GArray *roots_find(const struct sites *sites, const struct typing *typing,
                   const struct digraph *graph, GArray *words) {
    g_autofree bool *is_nameless = g_new(bool, words->len);
    g_autofree uint32_t *joined = g_new0(uint32_t, words->len);
    struct finder finder = {sites,      sites->snapshot, typing, (struct root_word *)words->data,
                            words->len, is_nameless,     joined};
    bool has_nameless = false;
    for (uint32_t i = 0; i < words->len; i++) {
        struct root_word word = finder.words[i];
        has_nameless |= is_nameless[i] =
            holder_region(sites->snapshot, word.region)->root.kind == SNAPSHOT_ROOT_GLOBAL &&
            !typing_variable(typing, word.region, word.edge).name;
    }
    if (has_nameless) {
        join_sharers(&finder, graph);
        join_ends(&finder, graph);
        join_tables(&finder);
        join_even_runs(&finder);
    }
    return name_words(&finder);
}

const char *root_kind_key(uint32_t kind) {
    static const char *const keys[] = {
        [SNAPSHOT_ROOT_GLOBAL] = "global",   [SNAPSHOT_ROOT_TLS] = "tls",
        [SNAPSHOT_ROOT_STACK] = "stack",     [SNAPSHOT_ROOT_REGISTER] = "register",
        [SNAPSHOT_ROOT_MAPPING] = "mapping", [SNAPSHOT_ROOT_KEPT] = "forever"};
    return kind < G_N_ELEMENTS(keys) ? keys[kind] : "other";
}
