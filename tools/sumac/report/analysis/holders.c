/* Finds what keeps a group alive: the chain of pointers from a root to one of its blocks. */
#include "report/analysis.h"

#include "graph/roots.h"
#include "symbols/lookup.h"

#include <inttypes.h>

/* A linked list can have millions of blocks, so a longer chain skips straight to its top. */
enum { MAX_STEPS = 64 };

#define VISITING UINT32_MAX

struct position {
    uint32_t top;   /* the block at the start of this block's chain */
    uint32_t depth; /* 1 for the top block; 0 if not computed yet */
};

/* Computes and caches the position of a block and of every holder above it. Meeting a VISITING
 * block means that the holders form a loop, which is cut there. `path` is scratch space. */
static struct position position_of(const struct analysis *analysis, uint32_t block, GArray *path) {
    const struct snapshot_verdict *verdicts = analysis->snapshot->verdicts.at;
    struct position *positions = analysis->positions;
    uint32_t at = block;
    g_array_set_size(path, 0);
    for (; at != SNAPSHOT_NONE && !positions[at].depth; at = verdicts[at].holder) {
        positions[at].depth = VISITING;
        g_array_append_val(path, at);
    }
    bool is_rooted = at != SNAPSHOT_NONE && positions[at].depth != VISITING;
    struct position above =
        is_rooted ? positions[at]
                  : (struct position){g_array_index(path, uint32_t, path->len - 1), 0};
    for (guint i = path->len; i--;) {
        above.depth++;
        positions[g_array_index(path, uint32_t, i)] = above;
    }
    return positions[block];
}

static char *describe_thread(const struct snapshot *snapshot, const struct snapshot_root *root,
                             const char *part) {
    const char *name = snapshot_text(snapshot, root->name);
    if (!root->thread) return g_strdup_printf("%s of a thread", part);
    if (root->thread == snapshot->process->pid)
        return g_strdup_printf("%s of the main thread", part);
    if (!*name) return g_strdup_printf("%s of thread %" PRIu32, part, root->thread);
    return g_strdup_printf("%s of thread %" PRIu32 " (%s)", part, root->thread, name);
}

static char *describe_global(const struct sites *sites, const struct snapshot_root *root) {
    struct address address = sites_address(sites, root->place);
    uint64_t within;
    const char *variable = symbols_variable(sites->symbols, address, &within);
    if (variable && address.module->is_program) return g_strdup(variable);
    if (variable) return g_strdup_printf("%s in %s", variable, address.module->name);
    if (!address.module) return g_strdup("a global");
    return g_strdup_printf("global %s+0x%" PRIx64, address.module->name, address.offset);
}

static char *root_text(const struct sites *sites, const struct snapshot_root *root) {
    const char *name = snapshot_text(sites->snapshot, root->name);
    switch (root->kind) {
    case SNAPSHOT_ROOT_GLOBAL:
        return describe_global(sites, root);
    case SNAPSHOT_ROOT_TLS:
        return describe_thread(sites->snapshot, root, "a thread-local");
    case SNAPSHOT_ROOT_STACK:
        return describe_thread(sites->snapshot, root, "the stack");
    case SNAPSHOT_ROOT_REGISTER:
        return describe_thread(sites->snapshot, root, "a register");
    case SNAPSHOT_ROOT_KEPT:
        return g_strdup("a mark to live forever");
    default:
        return *name ? g_strdup_printf("the mapping of %s", name) : g_strdup("mapped memory");
    }
}

const char *describe_root(const struct sites *sites, const struct snapshot_root *root) {
    g_autofree char *text = root_text(sites, root);
    return g_intern_string(text);
}

/* The name of the root that holds the top block, or NULL if that block is lost. */
static const char *root_name_above(const struct analysis *analysis, struct position position) {
    const struct sites *sites = analysis->sites;
    uint32_t root = sites->snapshot->verdicts.at[position.top].root;
    if (root == SNAPSHOT_NONE) return NULL;
    if (!analysis->root_names[root])
        analysis->root_names[root] = describe_root(sites, &sites->snapshot->roots.at[root]);
    return analysis->root_names[root];
}

/* Whether the block's chain may represent its group. A partly lost group shows a held block if most
 * of its blocks are held, and otherwise a lost block. A script's blocks are left out: its collector
 * links them all, so their chains would say nothing. */
static bool is_candidate(const struct snapshot *snapshot, const struct group *group, size_t block) {
    if (!group || site_is_script(group->last_seen_in, group->site)) return false;
    return snapshot->verdicts.at[block].reach ==
           (group->held.blocks > group->lost.blocks ? SNAPSHOT_HELD : SNAPSHOT_LOST);
}

/* Prefers the root that holds most of the group, and then the shorter chain. `g_current` may point
 * straight to the newest texture, but it is `g_cache` that keeps them all alive. */
static bool is_better_end(const struct analysis *analysis, const struct group *group,
                          uint32_t block) {
    if (group->chain_end == SNAPSHOT_NONE) return true;
    struct position new = analysis->positions[block], old = analysis->positions[group->chain_end];
    bool new_wins = (uintptr_t)root_name_above(analysis, new) == group->root.candidate;
    bool old_wins = (uintptr_t)root_name_above(analysis, old) == group->root.candidate;
    return new_wins != old_wins && group->root.lead > 1 ? new_wins : new.depth < old.depth;
}

void choose_chain_ends(struct analysis *analysis, struct group **group_of) {
    const struct snapshot *snapshot = analysis->snapshot;
    analysis->positions = g_new0(struct position, snapshot->verdicts.count + 1);
    analysis->root_names = g_new0(const char *, snapshot->roots.count + 1);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < snapshot->verdicts.count; i++)
        if (is_candidate(snapshot, group_of[i], i))
            vote_for(&group_of[i]->root,
                     (uintptr_t)root_name_above(analysis, position_of(analysis, i, path)));
    for (uint32_t i = 0; i < snapshot->verdicts.count; i++)
        if (is_candidate(snapshot, group_of[i], i) && is_better_end(analysis, group_of[i], i))
            group_of[i]->chain_end = i;
}

struct root_edge {
    uint32_t holder, edge;
};

/* Whether one of a region's edges is the pointer that a root stands for. */
static bool is_at_root(const struct snapshot_root *root, const struct snapshot_root *region,
                       uint32_t offset) {
    bool has_place = root->kind != SNAPSHOT_ROOT_REGISTER && root->kind != SNAPSHOT_ROOT_KEPT;
    return root->kind == region->kind && root->thread == region->thread &&
           (!has_place || (root->place.module == region->place.module &&
                           root->place.offset == region->place.offset + offset));
}

static bool has_chain(const struct analysis *analysis) {
    const struct snapshot_verdict *verdicts = analysis->snapshot->verdicts.at;
    for (guint i = 0; i < analysis->ranked->len; i++) {
        uint32_t end = ((struct group *)analysis->ranked->pdata[i])->chain_end;
        if (end != SNAPSHOT_NONE &&
            (verdicts[end].holder != SNAPSHOT_NONE || verdicts[end].root != SNAPSHOT_NONE))
            return true;
    }
    return false;
}

static void find_root_edges(struct analysis *analysis, uint32_t holder) {
    const struct snapshot *snapshot = analysis->snapshot;
    const struct snapshot_root *region = &holder_region(snapshot, holder)->root;
    for (uint32_t at = snapshot_first_edge(snapshot, holder);
         at < snapshot_first_edge(snapshot, holder + 1); at++) {
        const struct snapshot_edge *edge = &snapshot->edges.at[at];
        uint32_t block = snapshot->nodes.at[edge->target].block;
        uint32_t root = block == SNAPSHOT_NONE ? block : snapshot->verdicts.at[block].root;
        if (root == SNAPSHOT_NONE || !is_at_root(&snapshot->roots.at[root], region, edge->offset))
            continue;
        g_hash_table_insert(analysis->root_edges, GUINT_TO_POINTER(block),
                            g_memdup2(&(struct root_edge){holder, at}, sizeof(struct root_edge)));
    }
}

void name_fields(struct analysis *analysis) {
    const struct snapshot *snapshot = analysis->snapshot;
    if (!(snapshot->process->traits & SNAPSHOT_HAS_GRAPH) || !has_chain(analysis)) return;
    analysis->typing = typing_new(analysis->sites);
    analysis->root_edges = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (uint32_t holder = (uint32_t)snapshot->nodes.count;
         holder < snapshot_holder_count(snapshot); holder++)
        find_root_edges(analysis, holder);
}

/* The graph's node for a block, or SNAPSHOT_NONE. */
static uint32_t node_of_block(const struct snapshot *snapshot, uint32_t block) {
    size_t low = 0, high = snapshot->nodes.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (snapshot->nodes.at[middle].address < snapshot->blocks.at[block].address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < snapshot->nodes.count && snapshot->nodes.at[low].block == block ? (uint32_t)low
                                                                                 : SNAPSHOT_NONE;
}

/* Finds a node's edge at an offset. */
static bool find_edge(const struct snapshot *snapshot, uint32_t node, uint32_t offset,
                      uint32_t *edge) {
    uint32_t low = snapshot_first_edge(snapshot, node);
    uint32_t end = snapshot_first_edge(snapshot, node + 1), high = end;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (snapshot->edges.at[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    *edge = low;
    return low < end && snapshot->edges.at[low].offset == offset;
}

bool edge_of_verdict(const struct analysis *analysis, uint32_t block, uint32_t *holder,
                     uint32_t *edge) {
    const struct snapshot *snapshot = analysis->snapshot;
    const struct snapshot_verdict *verdict = &snapshot->verdicts.at[block];
    if (!analysis->typing) return false;
    if (verdict->holder != SNAPSHOT_NONE) {
        *holder = node_of_block(snapshot, verdict->holder);
        return *holder != SNAPSHOT_NONE && find_edge(snapshot, *holder, verdict->offset, edge);
    }
    const struct root_edge *found =
        g_hash_table_lookup(analysis->root_edges, GUINT_TO_POINTER(block));
    if (!found) return false;
    *holder = found->holder;
    *edge = found->edge;
    return true;
}

const char *field_of_edge(const struct analysis *analysis, uint32_t holder, uint32_t edge) {
    const struct snapshot *snapshot = analysis->snapshot;
    const char *field = typing_field(analysis->typing, holder, edge);
    bool is_tls = holder >= snapshot->nodes.count &&
                  holder_region(snapshot, holder)->root.kind == SNAPSHOT_ROOT_TLS;
    const char *variable = is_tls ? typing_variable(analysis->typing, holder, edge).name : NULL;
    if (!variable || !field) return variable ?: field;
    g_autofree char *both = g_strconcat(variable, " → ", field, NULL);
    return g_intern_string(both);
}

/* The field of the pointer by which the scan reached a block, or NULL. */
static const char *field_above(const struct analysis *analysis, uint32_t block) {
    uint32_t holder, edge;
    return edge_of_verdict(analysis, block, &holder, &edge) ? field_of_edge(analysis, holder, edge)
                                                            : NULL;
}

static struct link link_for(const struct analysis *analysis, uint32_t holder, uint32_t offset,
                            const char *field) {
    const struct snapshot_block *block = &analysis->snapshot->blocks.at[holder];
    return (struct link){analysis_origin(analysis, block->site),
                         sites_class(analysis->sites, block->first_word),
                         field,
                         offset,
                         1,
                         block->state == SNAPSHOT_UNTRACKED};
}

void chain_start(const struct analysis *analysis, struct chain *chain,
                 const struct snapshot_root *root, const char *field) {
    *chain = (struct chain){0};
    if (!root) return;
    chain->root = describe_root(analysis->sites, root);
    chain->root_kind = root_kind_key(root->kind);
    chain->root_field = field;
    symbols_variable(analysis->symbols, sites_address(analysis->sites, root->place),
                     &chain->root_offset);
}

/* The last entry of `links` is reserved for the top block. */
bool chain_has_room(const struct chain *chain, int steps) {
    return steps < MAX_STEPS && chain->count < CHAIN_LINKS - 1;
}

static bool is_same_line(struct origin a, struct origin b) {
    return a.file ? a.file == b.file && a.line == b.line : a.frame == b.frame;
}

/* A link with the same line and class as the link below is merged into it. Untracked blocks all
 * have the same line, so they are merged only if their fields match too. */
void chain_add_link(struct chain *chain, struct link link) {
    struct link *below = chain->count ? &chain->links[chain->count - 1] : NULL;
    if (!below || !is_same_line(below->origin, link.origin) ||
        g_strcmp0(below->class_name, link.class_name) != 0 ||
        (link.untracked && link.field != below->field)) {
        chain->links[chain->count++] = link;
        return;
    }
    below->blocks++;
    below->field = below->field ?: link.field;
}

void chain_finish(struct chain *chain) {
    for (size_t i = 0; i < chain->count / 2; i++) {
        struct link lower = chain->links[i];
        chain->links[i] = chain->links[chain->count - 1 - i];
        chain->links[chain->count - 1 - i] = lower;
    }
}

static void collect_links(const struct analysis *analysis, uint32_t block, struct chain *chain) {
    const struct snapshot_verdict *verdicts = analysis->snapshot->verdicts.at;
    struct position position = analysis->positions[block];
    uint32_t above = position.depth - 1;
    for (int steps = 0; above && chain_has_room(chain, steps); steps++) {
        if (is_in_script_data(analysis, verdicts[block].holder, verdicts[block].offset))
            return chain_start_at_object(analysis, chain, verdicts[block].holder);
        chain_add_link(chain, link_for(analysis, verdicts[block].holder, verdicts[block].offset,
                                       field_above(analysis, block)));
        block = verdicts[block].holder;
        above--;
    }
    if (!above) return;
    chain->links[chain->count++] = link_for(analysis, position.top, SNAPSHOT_NONE, NULL);
    chain->left_out = above - 1;
}

bool group_chain(const struct analysis *analysis, const struct group *group, struct chain *chain) {
    if (group->named_block != SNAPSHOT_NONE) {
        *chain = (struct chain){0};
        chain_start_at_object(analysis, chain, group->named_block);
        return true;
    }
    if (group->chain_end == SNAPSHOT_NONE) return false;
    const struct snapshot *snapshot = analysis->snapshot;
    uint32_t top = analysis->positions[group->chain_end].top,
             root = snapshot->verdicts.at[top].root;
    chain_start(analysis, chain, root == SNAPSHOT_NONE ? NULL : &snapshot->roots.at[root],
                field_above(analysis, top));
    collect_links(analysis, group->chain_end, chain);
    chain_finish(chain);
    return true;
}
