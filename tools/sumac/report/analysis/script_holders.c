/* Says what holds a script's blocks in the script's own terms, from the objects that its engine
 * listed for the snapshot. */
#include "report/analysis.h"

/* A long name is shortened to this many steps at each end. */
enum { STEPS_KEPT = 6 };

static const char *step_of(const struct snapshot *snapshot, uint32_t object) {
    return snapshot_text(snapshot, snapshot->objects.at[object].step);
}

static int by_address(const void *left, const void *right) {
    uint64_t a = (*(const struct snapshot_block *const *)left)->address;
    uint64_t b = (*(const struct snapshot_block *const *)right)->address;
    return (a > b) - (a < b);
}

/* The block that contains the address, or NULL. `blocks` must be in order of address. */
static const struct snapshot_block *block_at(const GPtrArray *blocks, uint64_t address) {
    guint low = 0, high = blocks->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (((struct snapshot_block *)blocks->pdata[middle])->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct snapshot_block *block = low ? blocks->pdata[low - 1] : NULL;
    return block && address - block->address < block->size ? block : NULL;
}

/* Returns each block's script object, or SNAPSHOT_NONE. Lost blocks get none: if the game has lost
 * a whole script state, nothing holds its objects. */
static uint32_t *match_objects(const struct sites *sites) {
    const struct snapshot *snapshot = sites->snapshot;
    uint32_t *objects = g_new0(uint32_t, snapshot->blocks.count + 1);
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        objects[i] = SNAPSHOT_NONE;
        bool is_lost = snapshot->verdicts.count && snapshot->verdicts.at[i].reach == SNAPSHOT_LOST;
        if (!is_lost && site_is_script(sites, snapshot->blocks.at[i].site))
            g_ptr_array_add(blocks, (void *)&snapshot->blocks.at[i]);
    }
    g_ptr_array_sort(blocks, by_address);
    for (uint32_t i = (uint32_t)snapshot->objects.count; i--;) {
        const struct snapshot_block *block = block_at(blocks, snapshot->objects.at[i].address);
        if (block) objects[block - snapshot->blocks.at] = i;
    }
    return objects;
}

/* Returns each object's collection: the object that its name denotes up to the first index, such as
 * _G.listeners for "_G.listeners[12].hud". An object with no index in its name is its own
 * collection. */
static uint32_t *find_collections(const struct snapshot *snapshot) {
    uint32_t *collections = g_new(uint32_t, snapshot->objects.count);
    for (uint32_t i = 0; i < snapshot->objects.count; i++) {
        uint32_t holder = snapshot->objects.at[i].holder;
        const char *step = step_of(snapshot, i);
        bool shares =
            holder != SNAPSHOT_NONE && (collections[holder] != holder || *step == '[' || !*step);
        collections[i] = shares ? collections[holder] : i;
    }
    return collections;
}

/* Prefers the collection that holds most of the group, then a new block, then a whole object. */
static int score_of(const struct analysis *analysis, const struct group *group, size_t block,
                    const uint32_t *collections) {
    uint32_t object = analysis->objects[block];
    return 4 * (collections[object] + 1 == group->root.candidate) +
           2 * (analysis->snapshot->blocks.at[block].number > analysis->baseline) +
           (*step_of(analysis->snapshot, object) != '\0');
}

void choose_script_holders(struct analysis *analysis, struct group **group_of) {
    const struct snapshot *snapshot = analysis->snapshot;
    if (!snapshot->objects.count) return;
    const uint32_t *objects = analysis->objects = match_objects(analysis->sites);
    g_autofree uint32_t *collections = find_collections(snapshot);
    for (size_t i = 0; i < snapshot->blocks.count; i++)
        if (group_of[i] && objects[i] != SNAPSHOT_NONE)
            vote_for(&group_of[i]->root, collections[objects[i]] + 1);
    for (uint32_t i = 0; i < snapshot->blocks.count; i++) {
        struct group *group = group_of[i];
        if (!group || objects[i] == SNAPSHOT_NONE) continue;
        uint32_t best = group->named_block;
        int lead = best == SNAPSHOT_NONE ? 1
                                         : score_of(analysis, group, i, collections) -
                                               score_of(analysis, group, best, collections);
        if (lead > 0 || (!lead && objects[i] < objects[best])) group->named_block = i;
    }
}

static const char *name_of(const struct snapshot *snapshot, uint32_t object) {
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    for (; object != SNAPSHOT_NONE; object = snapshot->objects.at[object].holder)
        if (*step_of(snapshot, object)) g_ptr_array_add(steps, (void *)step_of(snapshot, object));
    g_autoptr(GString) name = g_string_new(NULL);
    for (guint i = steps->len; i--;) {
        if (i > STEPS_KEPT && steps->len - i > STEPS_KEPT) {
            g_string_append_printf(name, " → %u more → …", i + 1 - STEPS_KEPT);
            i = STEPS_KEPT - 1;
        }
        g_string_append(name, steps->pdata[i]);
    }
    return g_intern_string(name->str);
}

void chain_start_at_object(const struct analysis *analysis, struct chain *chain, uint32_t block) {
    chain->root = name_of(analysis->snapshot, analysis->objects[block]);
    chain->root_kind = "script";
    chain->root_field = NULL;
    chain->root_offset = 0;
}

/* An engine lists an object with native data by the address of that data. The pointers before the
 * data belong to the collector. So do all the pointers of an object that starts its block. */
bool is_in_script_data(const struct analysis *analysis, uint32_t block, uint32_t offset) {
    const struct snapshot *snapshot = analysis->snapshot;
    uint32_t object = analysis->objects ? analysis->objects[block] : SNAPSHOT_NONE;
    if (object == SNAPSHOT_NONE || !*step_of(snapshot, object)) return false;
    uint64_t header = snapshot->objects.at[object].address - snapshot->blocks.at[block].address;
    return header > snapshot->process->pointer_size && offset >= header;
}
