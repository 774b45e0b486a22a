#include "report/holders.h"

#include <inttypes.h>

/* How far up a chain is read before going straight to its top. A list can be millions long. */
enum { LONGEST_WALK = 64 };

#define BEING_CLIMBED UINT32_MAX

struct place {
    uint32_t top;   /* the block at the start of its chain */
    uint32_t depth; /* 1 for that block; 0 if not worked out yet */
};

struct holders {
    const struct analysis *analysis;
    struct place *places;    /* by block */
    const char **root_names; /* by root; interned; worked out on first need */
};

/* A holder that is being climbed would close a loop, which only a damaged file has. */
static struct place place_of(struct holders *holders, uint32_t block, GArray *path) {
    const struct snapshot_verdict *verdicts = holders->analysis->snapshot->verdicts.at;
    struct place *places = holders->places;
    uint32_t at = block;
    g_array_set_size(path, 0);
    for (; at != SNAPSHOT_NONE && !places[at].depth; at = verdicts[at].holder) {
        places[at].depth = BEING_CLIMBED;
        g_array_append_val(path, at);
    }
    bool is_rooted = at != SNAPSHOT_NONE && places[at].depth != BEING_CLIMBED;
    struct place above =
        is_rooted ? places[at] : (struct place){g_array_index(path, uint32_t, path->len - 1), 0};
    for (guint i = path->len; i--;) {
        above.depth++;
        places[g_array_index(path, uint32_t, i)] = above;
    }
    return places[block];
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
    if (variable) return g_strdup(variable);
    if (!address.module) return g_strdup("a global");
    return g_strdup_printf("global %s+0x%" PRIx64, module_info(address.module)->name,
                           address.offset);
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

/* NULL if the chain starts at a lost block. */
static const char *root_name_above(struct holders *holders, struct place place) {
    const struct sites *sites = holders->analysis->sites;
    uint32_t root = sites->snapshot->verdicts.at[place.top].root;
    if (root == SNAPSHOT_NONE) return NULL;
    if (!holders->root_names[root]) {
        g_autofree char *name = describe_root(sites, &sites->snapshot->roots.at[root]);
        holders->root_names[root] = g_intern_string(name);
    }
    return holders->root_names[root];
}

/* A group that is partly lost is shown by the kind of block that it has more of. */
static bool is_candidate(const struct snapshot *snapshot, const struct group *group, size_t block) {
    if (!group) return false;
    return snapshot->verdicts.at[block].reach ==
           (group->held.blocks > group->lost.blocks ? SNAPSHOT_HELD : SNAPSHOT_LOST);
}

/* The root that holds most of a group is the one to name: `g_current` is one step from the newest
 * texture, but it is `g_cache` that keeps them all. */
static bool is_better_end(struct holders *holders, const struct group *group, uint32_t block) {
    if (group->chain_end == SNAPSHOT_NONE) return true;
    struct place new = holders->places[block], old = holders->places[group->chain_end];
    bool new_leads = (uintptr_t)root_name_above(holders, new) == group->root.leader;
    bool old_leads = (uintptr_t)root_name_above(holders, old) == group->root.leader;
    return new_leads != old_leads && group->root.margin > 1 ? new_leads : new.depth < old.depth;
}

struct holders *holders_new(const struct analysis *analysis, struct group **group_of) {
    const struct snapshot *snapshot = analysis->snapshot;
    struct holders *holders = g_new(struct holders, 1);
    *holders = (struct holders){analysis, g_new0(struct place, snapshot->verdicts.count + 1),
                                g_new0(const char *, snapshot->roots.count + 1)};
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < snapshot->verdicts.count; i++)
        if (is_candidate(snapshot, group_of[i], i))
            vote_for(&group_of[i]->root,
                     (uintptr_t)root_name_above(holders, place_of(holders, i, path)));
    for (uint32_t i = 0; i < snapshot->verdicts.count; i++)
        if (is_candidate(snapshot, group_of[i], i) && is_better_end(holders, group_of[i], i))
            group_of[i]->chain_end = i;
    return holders;
}

void holders_free(struct holders *holders) {
    g_free(holders->places);
    g_free(holders->root_names);
    g_free(holders);
}

static struct link link_for(const struct analysis *analysis, uint32_t holder, uint32_t offset) {
    const struct snapshot_block *block = &analysis->snapshot->blocks.at[holder];
    return (struct link){analysis_origin(analysis, block->site),
                         analysis_class(analysis, block->first_word), offset, 1};
}

static bool is_same_line(struct origin a, struct origin b) {
    return a.file ? a.file == b.file && a.line == b.line : a.frame == b.frame;
}

/* Collects the links from the bottom up. */
static void climb(const struct analysis *analysis, uint32_t block, struct chain *chain) {
    const struct snapshot_verdict *verdicts = analysis->snapshot->verdicts.at;
    struct place place = analysis->holders->places[block];
    uint32_t above = place.depth - 1;
    for (int steps = 0; above && steps < LONGEST_WALK && chain->count < CHAIN_LINKS - 1; steps++) {
        struct link link = link_for(analysis, verdicts[block].holder, verdicts[block].offset);
        if (chain->count && is_same_line(chain->links[chain->count - 1].origin, link.origin))
            chain->links[chain->count - 1].blocks++;
        else
            chain->links[chain->count++] = link;
        block = verdicts[block].holder;
        above--;
    }
    if (!above) return;
    chain->links[chain->count++] = link_for(analysis, place.top, SNAPSHOT_NONE);
    chain->left_out = above - 1;
}

bool group_chain(const struct analysis *analysis, const struct group *group, struct chain *chain) {
    if (group->chain_end == SNAPSHOT_NONE) return false;
    struct place place = analysis->holders->places[group->chain_end];
    *chain = (struct chain){.root = root_name_above(analysis->holders, place)};
    if (chain->root) {
        const struct snapshot *snapshot = analysis->snapshot;
        const struct snapshot_root *root =
            &snapshot->roots.at[snapshot->verdicts.at[place.top].root];
        chain->root_kind = root_kind_name(root->kind);
        symbols_variable(analysis->symbols, sites_address(analysis->sites, root->place),
                         &chain->root_offset);
    }
    climb(analysis, group->chain_end, chain);
    for (size_t i = 0; i < chain->count / 2; i++) {
        struct link lower = chain->links[i];
        chain->links[i] = chain->links[chain->count - 1 - i];
        chain->links[chain->count - 1 - i] = lower;
    }
    return true;
}
