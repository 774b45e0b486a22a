#include "reader/ownership.h"

#include "format/libraries.h"
#include "symbols/own_frame.h"

enum decision { UNDECIDED, BEING_DECIDED, THE_GAMES, THE_LIBRARYS };

/* What is known of the library that allocates at a site. */
struct maker {
    unsigned traits; /* a set of enum library_trait */
    /* How many blocks were lost on this path through the library. All the sites that take the path
     * share this count, whichever line of the game called the library. */
    uint64_t *losses;
};

static void free_bytes(void *bytes) {
    g_bytes_unref(bytes);
}

/* `paths` maps each path through a library, as a list of return addresses, to its count of
 * losses. */
static struct maker maker_at(const struct sites *sites, uint32_t site, GHashTable *paths) {
    if (site_memory(sites->snapshot, site) == MEMORY_GPU) return (struct maker){0};
    struct address stack[SNAPSHOT_MAX_DEPTH];
    size_t inside;
    const struct module *library =
        symbols_making_library(sites->symbols, stack, site_stack(sites, site, stack), &inside);
    if (!library || !(library->traits & LIBRARY_KNOWN)) return (struct maker){0};
    uint64_t *words = g_new(uint64_t, 2 * inside);
    for (size_t i = 0; i < inside; i++) {
        words[2 * i] = (uintptr_t)stack[i].module;
        words[2 * i + 1] = stack[i].offset;
    }
    g_autoptr(GBytes) path = g_bytes_new_take(words, 2 * inside * sizeof *words);
    if (!g_hash_table_contains(paths, path))
        g_hash_table_insert(paths, g_bytes_ref(path), g_new0(uint64_t, 1));
    return (struct maker){library->traits, g_hash_table_lookup(paths, path)};
}

static const struct maker *maker_of(const struct snapshot *snapshot, const struct maker *makers,
                                    size_t block) {
    return &makers[site_slot(snapshot, snapshot->blocks.at[block].site)];
}

static bool is_loss(const struct snapshot_verdict *verdict) {
    return verdict->reach == SNAPSHOT_LOST && !(verdict->traits & SNAPSHOT_LEFT_BEHIND);
}

static void count_losses(const struct snapshot *snapshot, const struct maker *makers) {
    for (size_t i = 0; i < snapshot->verdicts.count; i++) {
        uint64_t *losses = maker_of(snapshot, makers, i)->losses;
        /* A sample stands for other blocks too, so it counts as a repeated loss. */
        if (losses && is_loss(&snapshot->verdicts.at[i]))
            *losses += snapshot->blocks.at[i].sampled ? 2 : 1;
    }
}

/* Applies the rules of ownership.h to one block. Returns UNDECIDED if the block belongs to whoever
 * its holder belongs to. */
static enum decision decide_alone(const struct sites *sites, const struct maker *makers,
                                  size_t block) {
    const struct snapshot *snapshot = sites->snapshot;
    const struct maker *maker = maker_of(snapshot, makers, block);
    if (maker->traits & LIBRARY_GIVES_NO_BLOCKS) return THE_LIBRARYS;
    if (!maker->traits && snapshot->blocks.at[block].state != SNAPSHOT_UNTRACKED) return THE_GAMES;
    if (!snapshot->verdicts.count) return THE_GAMES;
    const struct snapshot_verdict *verdict = &snapshot->verdicts.at[block];
    if (is_loss(verdict) && !(maker->losses && *maker->losses == 1)) return THE_GAMES;
    if (verdict->holder != SNAPSHOT_NONE) return UNDECIDED;
    if (verdict->root == SNAPSHOT_NONE)
        return verdict->reach == SNAPSHOT_LOST ? THE_LIBRARYS : THE_GAMES;
    const struct module *module =
        sites_address(sites, snapshot->roots.at[verdict->root].place).module;
    return module && !(module->traits & LIBRARY_KNOWN) ? THE_GAMES : THE_LIBRARYS;
}

/* Follows the holders from `first` until one can be decided alone, and gives its decision to every
 * block on the way. A damaged file may have a loop of holders, which counts as the game's. */
static void decide_chain(const struct sites *sites, const struct maker *makers, size_t first) {
    const struct snapshot_verdict *verdicts = sites->snapshot->verdicts.at;
    uint8_t *decisions = sites->ownership->blocks;
    size_t last = first;
    while (!decisions[last] && !(decisions[last] = decide_alone(sites, makers, last))) {
        decisions[last] = BEING_DECIDED;
        last = verdicts[last].holder;
    }
    enum decision decision = decisions[last] == THE_LIBRARYS ? THE_LIBRARYS : THE_GAMES;
    for (size_t at = first; decisions[at] == BEING_DECIDED; at = verdicts[at].holder)
        decisions[at] = decision;
}

static const struct ownership_cache *ownership_of(const struct sites *sites) {
    const struct snapshot *snapshot = sites->snapshot;
    struct ownership_cache *ownership = sites->ownership;
    if (ownership->sites) return ownership;
    ownership->blocks = g_new0(uint8_t, snapshot->blocks.count);
    ownership->sites = g_new0(uint8_t, snapshot->sites.count + 1);
    g_autoptr(GHashTable) paths =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, free_bytes, g_free);
    struct maker *makers = g_new0(struct maker, snapshot->sites.count + 1);
    for (uint32_t site = 0; site < snapshot->sites.count; site++) {
        makers[site] = maker_at(sites, site, paths);
        ownership->sites[site] = makers[site].traits ? THE_LIBRARYS : THE_GAMES;
    }
    count_losses(snapshot, makers);
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        decide_chain(sites, makers, i);
        if (ownership->blocks[i] == THE_GAMES)
            ownership->sites[site_slot(snapshot, snapshot->blocks.at[i].site)] = THE_GAMES;
    }
    g_free(makers);
    return ownership;
}

bool block_is_librarys_own(const struct sites *sites, const struct snapshot_block *block) {
    return ownership_of(sites)->blocks[block - sites->snapshot->blocks.at] == THE_LIBRARYS;
}

bool site_is_librarys_own(const struct sites *sites, uint32_t site) {
    return ownership_of(sites)->sites[site_slot(sites->snapshot, site)] == THE_LIBRARYS;
}
