/* Sorts the selected blocks of every snapshot into groups. */
#include "report/analysis.h"

#include "common/progress.h"
#include "reader/ownership.h"
#include "symbols/lookup.h"
#include "symbols/own_frame.h"

static guint key_hash(const void *pointer) {
    const struct group_key *key = pointer;
    return (guint)(key->stack ^ key->stack >> 32) + (guint)(key->detail >> 32) +
           key->macro_line * 31 + g_direct_hash(key->macro_file) + g_direct_hash(key->tag);
}

static gboolean key_equal(const void *left, const void *right) {
    const struct group_key *a = left, *b = right;
    return a->stack == b->stack && a->detail == b->detail && a->macro_file == b->macro_file &&
           a->macro_line == b->macro_line && a->tag == b->tag && a->resized == b->resized &&
           a->gpu_kind == b->gpu_kind && a->memory == b->memory;
}

static const char *interned(const struct snapshot *snapshot, uint32_t text) {
    return *snapshot_text(snapshot, text) ? g_intern_string(snapshot_text(snapshot, text)) : NULL;
}

/* The `detail` of a group's key. Within one run, generated code is identified by its address, since
 * the runtime may write its names only after the first snapshots. Between runs, only its names can
 * match. */
static uint64_t detail_of(const struct analysis *analysis, const struct sites *sites,
                          uint32_t site) {
    const struct snapshot *snapshot = sites->snapshot;
    const struct snapshot_stack *stack = site_stack_record(sites, site);
    uint64_t hash = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint32_t frame = snapshot->stack_frames.at[stack->first + i];
        struct snapshot_place place = snapshot->frames.at[frame];
        if (place.module != SNAPSHOT_NONE) continue;
        bool by_address = analysis->one_run && place.within != SNAPSHOT_IN_SCRIPT;
        uint64_t known_by = by_address ? place.offset : sites->labelled[frame].offset;
        if (known_by) hash = snapshot_checksum(hash, &known_by, sizeof known_by);
    }
    return hash;
}

static struct group *find_group(struct analysis *analysis, GHashTable *groups,
                                const struct sites *sites, const struct snapshot_block *block,
                                enum memory memory) {
    const struct snapshot *snapshot = sites->snapshot;
    const struct snapshot_site *site = site_record(sites, block->site);
    struct group_key key = {
        .stack = site_stack_record(sites, block->site)->id,
        .detail = detail_of(analysis, sites, block->site),
        .macro_file = interned(snapshot, site->file),
        .macro_line = site->line,
        .tag = block->tag == SNAPSHOT_NONE ? NULL
                                           : interned(snapshot, snapshot->tags.at[block->tag].name),
        .gpu_kind = interned(snapshot, site->gpu_kind),
        .memory = memory,
        .resized = block->resized && !site_is_script(sites, block->site),
    };
    struct group *group = g_hash_table_lookup(groups, &key);
    if (!group) {
        group = group_new(analysis);
        group->key = key;
        g_hash_table_add(groups, group);
    }
    if (group->last_seen_in != sites) group->first_word = (struct vote){0};
    group->last_seen_in = sites;
    group->site = block->site;
    return group;
}

/* Caches the group of a site's previous block, since the site's next block is usually in the same
 * group. */
struct recent {
    struct group *group;
    uint32_t tag;
    uint8_t resized;
};

static void count_block(struct analysis *analysis, struct group *group, guint index,
                        const struct snapshot_block *block) {
    struct tally one = tally_of(group->last_seen_in->snapshot, block);
    vote_for(&group->first_word, block->first_word);
    group->least_size = MIN(group->least_size, block->size);
    group->most_size = MAX(group->most_size, block->size);
    tally_add(&group->history[index], one);
    tally_add(&analysis->totals[group->key.memory]->history[index], one);
}

/* Counts one snapshot into its groups' history. `group_of`, if given, gets the group of each block
 * and then of each mapping. */
static void count_snapshot(struct analysis *analysis, GHashTable *groups, guint index,
                           struct group **group_of) {
    const struct sites *sites = analysis->snapshots->pdata[index];
    const struct snapshot *snapshot = sites->snapshot;
    g_autoptr(Selection) selection =
        selection_new(sites, &analysis->filter, analysis->suppressions, sites == analysis->sites);
    g_autofree struct recent *recents = g_new0(struct recent, snapshot->sites.count + 1);
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        if (i % PROGRESS_STEP == 0) progress_show("grouping blocks", i, snapshot->blocks.count);
        const struct snapshot_block *block = &snapshot->blocks.at[i];
        if (!selection_takes(selection, block)) continue;
        struct recent *recent = &recents[site_slot(snapshot, block->site)];
        if (!recent->group || recent->tag != block->tag || recent->resized != block->resized)
            *recent = (struct recent){
                find_group(analysis, groups, sites, block, site_memory(snapshot, block->site)),
                block->tag, block->resized};
        count_block(analysis, recent->group, index, block);
        if (group_of) group_of[i] = recent->group;
    }
    for (size_t i = 0; i < snapshot->mappings.count; i++) {
        const struct snapshot_block *mapping = &snapshot->mappings.at[i];
        if (!selection_takes(selection, mapping)) continue;
        struct group *group = find_group(analysis, groups, sites, mapping, MEMORY_MAPPED);
        count_block(analysis, group, index, mapping);
        if (group_of) group_of[snapshot->blocks.count + i] = group;
    }
}

static uint32_t reach_of(const struct snapshot *snapshot, const struct snapshot_block *block) {
    size_t index = ((uintptr_t)block - (uintptr_t)snapshot->blocks.at) / sizeof *block;
    return index < snapshot->verdicts.count ? snapshot->verdicts.at[index].reach
                                            : SNAPSHOT_UNSCANNED;
}

/* A lost block scores above a held one. Among equals, a new block scores above an old one. */
static int leak_score(const struct analysis *analysis, const struct snapshot_block *block) {
    return 2 * (reach_of(analysis->snapshot, block) == SNAPSHOT_LOST) +
           (block->number > analysis->baseline);
}

/* Prefers the likelier leak, and then the block that a replay allocates first. */
static bool is_better_example(const struct analysis *analysis, const struct snapshot_block *block,
                              const struct snapshot_block *other) {
    if (!other) return true;
    int difference = leak_score(analysis, block) - leak_score(analysis, other);
    return difference ? difference > 0 : block->number < other->number;
}

static void count_reach(const struct analysis *analysis, struct group *group,
                        const struct snapshot_block *block) {
    struct tally one = tally_of(analysis->snapshot, block);
    uint32_t reach = reach_of(analysis->snapshot, block);
    tally_add(&group->live, one);
    if (reach == SNAPSHOT_HELD) tally_add(&group->held, one);
    if (reach == SNAPSHOT_LOST) tally_add(&group->lost, one);
    if (reach == SNAPSHOT_LOST && block->number > analysis->baseline)
        group->newly_lost_bytes += one.bytes;
    if (!analysis->one_run || block->number > analysis->baseline)
        group->new_variance += one.variance;
}

static void describe_blocks(struct analysis *analysis, struct group **group_of) {
    const struct snapshot *snapshot = analysis->snapshot;
    size_t blocks = snapshot->blocks.count;
    for (size_t i = 0; i < blocks + snapshot->mappings.count; i++) {
        struct group *group = group_of[i];
        if (!group) continue;
        const struct snapshot_block *block =
            i < blocks ? &snapshot->blocks.at[i] : &snapshot->mappings.at[i - blocks];
        if (!group->example) g_ptr_array_add(analysis->by_stack, group);
        count_reach(analysis, group, block);
        count_reach(analysis, analysis->totals[group->key.memory], block);
        group->newest = MAX(group->newest, block->number);
        if (is_better_example(analysis, block, group->example)) group->example = block;
    }
}

/* Keeps the previews of the newest blocks, without duplicates. */
static void offer_preview(const struct snapshot *snapshot, struct group *group,
                          const struct snapshot_preview *preview) {
    const struct snapshot_preview **kept = group->previews;
    for (size_t i = 0; i < GROUP_PREVIEWS && kept[i]; i++)
        if (!strcmp(snapshot_text(snapshot, kept[i]->text), snapshot_text(snapshot, preview->text)))
            return;
    for (size_t i = 0; i < GROUP_PREVIEWS && preview; i++) {
        if (kept[i] &&
            snapshot->blocks.at[kept[i]->block].number > snapshot->blocks.at[preview->block].number)
            continue;
        const struct snapshot_preview *displaced = kept[i];
        kept[i] = preview;
        preview = displaced;
    }
}

/* The library that made the group's memory, unless the site is in that library. For a mapping this
 * includes the C runtime, which maps threads' stacks, for example. */
static const struct module *library_of(const struct group *group) {
    const struct module *library = group->origin.library;
    struct address stack[SNAPSHOT_MAX_DEPTH];
    if (group->key.memory == MEMORY_MAPPED && site_stack(group->last_seen_in, group->site, stack))
        library = stack[0].module;
    const struct frame *own = group->origin.frame;
    return own && library != own->address.module ? library : NULL;
}

static const struct frame *script_caller_of(const struct group *group) {
    const struct sites *sites = group->last_seen_in;
    if (!sites->snapshot->labels.count || group->origin.is_driver) return NULL;
    struct address stack[SNAPSHOT_MAX_DEPTH];
    for (size_t i = 0, depth = site_stack(sites, group->site, stack); i < depth; i++) {
        if (stack[i].module != sites->symbols->scripts &&
            stack[i].module != sites->symbols->generated)
            continue;
        const struct frame *frame = symbols_frame(sites->symbols, stack[i]);
        if (frame == group->origin.frame) break;
        if (frame_is_game_code(sites->symbols, frame)) return frame;
    }
    return NULL;
}

static void identify(const struct analysis *analysis, struct group *group) {
    const struct sites *sites = group->last_seen_in;
    group->origin = sites == analysis->sites ? analysis_origin(analysis, group->site)
                                             : site_origin(sites, group->site);
    group->class_name = sites_class(sites, (uint32_t)group->first_word.candidate);
    group->library = library_of(group);
    group->script_caller = script_caller_of(group);
    group->is_librarys_own = group->key.memory == MEMORY_HEAP && group->origin.library &&
                             site_is_librarys_own(sites, group->site);
}

/* A stack keeps its class only if over half of its blocks have that class. The vote alone is not
 * enough, since it has a winner even without a majority. */
static void drop_minority_classes(const struct analysis *analysis, struct group **group_of) {
    const struct snapshot *snapshot = analysis->snapshot;
    g_autofree int64_t *leads = g_new0(int64_t, analysis->owned->len);
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        const struct group *group = group_of[i];
        if (!group || !group->class_name) continue;
        const char *name = sites_class(analysis->sites, snapshot->blocks.at[i].first_word);
        leads[group->index] += name == group->class_name ? 1 : -1;
    }
    for (guint i = 0; i < analysis->by_stack->len; i++) {
        struct group *group = analysis->by_stack->pdata[i];
        if (leads[group->index] <= 0) group->class_name = NULL;
    }
}

static void describe_groups(struct analysis *analysis, struct group **group_of) {
    const struct snapshot *snapshot = analysis->snapshot;
    describe_blocks(analysis, group_of);
    for (size_t i = 0; i < snapshot->previews.count; i++) {
        const struct snapshot_preview *preview = &snapshot->previews.at[i];
        if (group_of[preview->block]) offer_preview(snapshot, group_of[preview->block], preview);
    }
    choose_chain_ends(analysis, group_of);
    choose_script_holders(analysis, group_of);
    for (guint i = 0; i < analysis->owned->len; i++) {
        progress_show("reading debug information", i, analysis->owned->len);
        struct group *group = analysis->owned->pdata[i];
        if (group->last_seen_in) identify(analysis, group);
        if (group_is_emptied(group)) g_ptr_array_add(analysis->emptied, group);
    }
    drop_minority_classes(analysis, group_of);
}

/* Returns the number of the last allocation of start-up. Memory lost during start-up is lost only
 * once, so it matters less. Start-up is taken to end at the first of several snapshots of one run,
 * and otherwise at the user's flag. */
static uint64_t find_baseline(const struct analysis *analysis) {
    const struct sites *first = analysis->snapshots->pdata[0];
    return analysis->one_run && analysis_cycles(analysis) ? first->snapshot->process->allocations
                                                          : analysis->snapshot->process->flag;
}

void analysis_run(struct analysis *analysis) {
    analysis->baseline = find_baseline(analysis);
    analysis->owned = g_ptr_array_new_with_free_func(g_free);
    analysis->by_stack = g_ptr_array_new();
    analysis->emptied = g_ptr_array_new();
    for (size_t i = 0; i < MEMORY_KINDS; i++) analysis->totals[i] = group_new(analysis);
    analysis->total = analysis->totals[MEMORY_HEAP];
    analysis->origins = g_new0(struct origin, analysis->snapshot->sites.count + 1);

    g_autoptr(GHashTable) groups = g_hash_table_new(key_hash, key_equal);
    for (guint i = 0; i < analysis_cycles(analysis); i++) {
        count_snapshot(analysis, groups, i, NULL);
        snapshot_release_pages(((struct sites *)analysis->snapshots->pdata[i])->snapshot);
    }
    g_autofree struct group **group_of = g_new0(
        struct group *, analysis->snapshot->blocks.count + analysis->snapshot->mappings.count + 1);
    count_snapshot(analysis, groups, analysis_cycles(analysis), group_of);
    describe_groups(analysis, group_of);
    rank_groups(analysis, group_of);
    share_rows_among_heaps(analysis, group_of);
    name_fields(analysis);
    find_other_holders(analysis, group_of);
    progress_clear();
}
