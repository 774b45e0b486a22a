/* Finds what keeps a group alive: the chain of pointers from a root to one of its blocks. */
#include "report/analysis.h"

#include "symbols/lookup.h"

#include <inttypes.h>

/* A linked list can have millions of blocks, so a longer chain skips straight to its top. */
enum { MAX_STEPS = 64 };

#define VISITING UINT32_MAX

struct position {
    uint32_t top;   /* the block at the start of its chain */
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

static char *describe_root(const struct sites *sites, const struct snapshot_root *root) {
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

static const char *root_kind_name(uint32_t kind) {
    static const char *const names[] = {
        [SNAPSHOT_ROOT_GLOBAL] = "global",   [SNAPSHOT_ROOT_TLS] = "tls",
        [SNAPSHOT_ROOT_STACK] = "stack",     [SNAPSHOT_ROOT_REGISTER] = "register",
        [SNAPSHOT_ROOT_MAPPING] = "mapping", [SNAPSHOT_ROOT_KEPT] = "forever"};
    return kind < G_N_ELEMENTS(names) ? names[kind] : "other";
}

/* The name of the root that holds the top block, or NULL if that block is lost. */
static const char *root_name_above(const struct analysis *analysis, struct position position) {
    const struct sites *sites = analysis->sites;
    uint32_t root = sites->snapshot->verdicts.at[position.top].root;
    if (root == SNAPSHOT_NONE) return NULL;
    if (!analysis->root_names[root]) {
        g_autofree char *name = describe_root(sites, &sites->snapshot->roots.at[root]);
        analysis->root_names[root] = g_intern_string(name);
    }
    return analysis->root_names[root];
}

/* Whether the block's chain may represent its group. A partly lost group shows a held block if most
 * of its blocks are held, and otherwise a lost one. A script's collector links all its blocks, so
 * their chains would say nothing. */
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

static struct link link_for(const struct analysis *analysis, uint32_t holder, uint32_t offset) {
    const struct snapshot_block *block = &analysis->snapshot->blocks.at[holder];
    return (struct link){analysis_origin(analysis, block->site),
                         sites_class(analysis->sites, block->first_word), offset, 1,
                         block->state == SNAPSHOT_UNTRACKED};
}

static bool is_same_line(struct origin a, struct origin b) {
    return a.file ? a.file == b.file && a.line == b.line : a.frame == b.frame;
}

/* Collects the links from the bottom up. */
static void collect_links(const struct analysis *analysis, uint32_t block, struct chain *chain) {
    const struct snapshot_verdict *verdicts = analysis->snapshot->verdicts.at;
    struct position position = analysis->positions[block];
    uint32_t above = position.depth - 1;
    for (int steps = 0; above && steps < MAX_STEPS && chain->count < CHAIN_LINKS - 1; steps++) {
        struct link link = link_for(analysis, verdicts[block].holder, verdicts[block].offset);
        if (chain->count && is_same_line(chain->links[chain->count - 1].origin, link.origin))
            chain->links[chain->count - 1].blocks++;
        else
            chain->links[chain->count++] = link;
        block = verdicts[block].holder;
        above--;
    }
    if (!above) return;
    chain->links[chain->count++] = link_for(analysis, position.top, SNAPSHOT_NONE);
    chain->left_out = above - 1;
}

bool group_chain(const struct analysis *analysis, const struct group *group, struct chain *chain) {
    if (group->chain_end == SNAPSHOT_NONE) return false;
    struct position position = analysis->positions[group->chain_end];
    *chain = (struct chain){.root = root_name_above(analysis, position)};
    if (chain->root) {
        const struct snapshot *snapshot = analysis->snapshot;
        const struct snapshot_root *root =
            &snapshot->roots.at[snapshot->verdicts.at[position.top].root];
        chain->root_kind = root_kind_name(root->kind);
        symbols_variable(analysis->symbols, sites_address(analysis->sites, root->place),
                         &chain->root_offset);
    }
    collect_links(analysis, group->chain_end, chain);
    for (size_t i = 0; i < chain->count / 2; i++) {
        struct link lower = chain->links[i];
        chain->links[i] = chain->links[chain->count - 1 - i];
        chain->links[chain->count - 1 - i] = lower;
    }
    return true;
}
