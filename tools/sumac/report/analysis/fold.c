/* Makes one row of one leak. Groups whose blocks own each other's are joined, and all but the one
 * that best names the leak are folded into that one. docs/report.md gives the rule. */
#include "report/analysis.h"

#include "symbols/own_frame.h"

/* The pointers by which one group holds blocks of another. */
struct ownership {
    uint64_t key; /* the ranks of both */
    struct group *holder, *held;
    uint64_t blocks, older_blocks; /* held; and of those, made before their holders */
    uint32_t first_holder;
    bool has_several_holders;
};

/* By rank. */
struct member {
    guint leader;            /* a union-find forest of the groups that are one leak */
    uint64_t outside_blocks; /* those that the group does not hold itself, as a list's head */
    bool is_owned, is_node;  /* a node only lists an object that is better known by itself */
    struct group *head;      /* in a leader: the one that names the leak */
    guint count;             /* in a leader: how many there are */
};

struct folding {
    struct analysis *analysis;
    struct member *members;
    GHashTable *ownerships;
};

/* The ranked group of a block, if there is reason to think it leaked and it can own or be owned. */
static struct group *suspect(const struct analysis *analysis, struct group *group) {
    if (group && group->merged_into) group = group->merged_into;
    if (!group || group->origin.is_driver || site_is_script(analysis->sites, group->site))
        return NULL;
    bool is_new = group->trend == TREND_UNKNOWN && analysis->filter.after;
    return group->lost.blocks || group->trend <= TREND_ONCE || is_new ? group : NULL;
}

static bool leak_alike(const struct group *a, const struct group *b) {
    return a->lost.blocks ? b->lost.blocks > 0 : !b->lost.blocks && a->trend == b->trend;
}

static void count_ownerships(struct folding *folding, struct group **group_of) {
    const struct snapshot *snapshot = folding->analysis->snapshot;
    for (size_t i = 0; i < snapshot->verdicts.count; i++) {
        uint32_t above = snapshot->verdicts.at[i].holder;
        struct group *held = suspect(folding->analysis, group_of[i]);
        struct group *holder =
            held && above != SNAPSHOT_NONE ? suspect(folding->analysis, group_of[above]) : NULL;
        if (!held || held == holder) continue;
        folding->members[held->rank].outside_blocks++;
        if (!holder || !leak_alike(holder, held)) continue;
        struct ownership first = {(uint64_t)holder->rank * folding->analysis->ranked->len +
                                      held->rank,
                                  holder, held, .first_holder = above};
        struct ownership *ownership = g_hash_table_lookup(folding->ownerships, &first);
        if (!ownership)
            g_hash_table_add(folding->ownerships, ownership = g_memdup2(&first, sizeof first));
        ownership->blocks++;
        ownership->older_blocks +=
            snapshot->blocks.at[i].number < snapshot->blocks.at[above].number;
        ownership->has_several_holders |= above != ownership->first_holder;
    }
}

static guint leader_of(struct member *members, guint rank) {
    while (members[rank].leader != rank)
        rank = members[rank].leader = members[members[rank].leader].leader;
    return rank;
}

static bool has_class(const struct analysis *analysis, const struct group *group) {
    return sites_class(analysis->sites, (uint32_t)group->first_word.candidate);
}

/* Whether the blocks are the storage of a standard container, or of an array that grows. */
static bool is_container(const struct analysis *analysis, const struct group *group) {
    if (has_class(analysis, group)) return false;
    struct address stack[SNAPSHOT_MAX_DEPTH];
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    symbols_list_frames(analysis->symbols, stack, site_stack(analysis->sites, group->site, stack),
                        frames);
    for (guint i = 0; i < frames->len && frames->pdata[i] != group->origin.frame; i++) {
        const char *name = ((struct frame *)frames->pdata[i])->short_function;
        if (name && (g_str_has_suffix(name, "::allocate") || strstr(name, "::_M_realloc")))
            return true;
    }
    return group->key.resized;
}

static bool holds_most(const struct folding *folding, const struct ownership *ownership) {
    return 4 * ownership->blocks >= 3 * folding->members[ownership->held->rank].outside_blocks;
}

/* One live block that holds many may be a cache or the whole world, with several leaks in it. */
static bool is_one_leak(const struct folding *folding, const struct ownership *ownership) {
    const struct group *holder = ownership->holder;
    if (!ownership->has_several_holders && !holder->lost.blocks && ownership->blocks > 2)
        return false;
    return holds_most(folding, ownership) ||
           (4 * ownership->blocks >= folding->members[ownership->held->rank].outside_blocks &&
            4 * ownership->blocks >= holder->live.blocks);
}

/* An object's constructor may enter it in a table, whose node is then younger than the object. */
static bool only_lists(const struct analysis *analysis, const struct ownership *ownership) {
    return is_container(analysis, ownership->holder) ||
           (2 * ownership->older_blocks > ownership->blocks &&
            has_class(analysis, ownership->held) && !has_class(analysis, ownership->holder));
}

static void join_leaks(struct folding *folding, const GList *ownerships) {
    struct member *members = folding->members;
    for (const GList *at = ownerships; at; at = at->next) {
        const struct ownership *ownership = at->data;
        if (!is_one_leak(folding, ownership)) continue;
        guint holder = ownership->holder->rank, held = ownership->held->rank;
        members[leader_of(members, holder)].leader = leader_of(members, held);
        if (only_lists(folding->analysis, ownership))
            members[holder].is_node = true;
        else
            members[held].is_owned = true;
    }
}

static int merit(const struct folding *folding, const struct group *group) {
    const struct member *member = &folding->members[group->rank];
    return 4 * !member->is_node + 2 * !member->is_owned + has_class(folding->analysis, group);
}

/* Among equals, the worst is the head. */
static void choose_heads(struct folding *folding) {
    const GPtrArray *ranked = folding->analysis->ranked;
    for (guint rank = 0; rank < ranked->len; rank++) {
        struct member *leader = &folding->members[leader_of(folding->members, rank)];
        if (!leader->count++ || merit(folding, ranked->pdata[rank]) > merit(folding, leader->head))
            leader->head = ranked->pdata[rank];
    }
    for (guint rank = 0; rank < ranked->len; rank++) {
        struct group *group = ranked->pdata[rank];
        struct group *head = folding->members[leader_of(folding->members, rank)].head;
        if (group != head) group->folded_into = head;
    }
}

/* An array that grows only because it lists leaked objects belongs to the worst of those leaks. */
static void fold_containers(struct folding *folding, const GList *ownerships) {
    struct member *members = folding->members;
    for (const GList *at = ownerships; at; at = at->next) {
        const struct ownership *ownership = at->data;
        struct group *array = ownership->holder;
        struct group *head = members[leader_of(members, ownership->held->rank)].head;
        if (members[leader_of(members, array->rank)].count == 1 && holds_most(folding, ownership) &&
            array->live.bytes <= 2 * ownership->held->live.bytes &&
            (!array->folded_into || head->rank < array->folded_into->rank) &&
            is_container(folding->analysis, array) && !is_container(folding->analysis, head))
            array->folded_into = head;
    }
}

static int largest_first(const void *left, const void *right) {
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    return (a->live.bytes < b->live.bytes) - (a->live.bytes > b->live.bytes);
}

static void sum_parts(struct analysis *analysis) {
    for (guint rank = 0; rank < analysis->ranked->len; rank++) {
        struct group *group = analysis->ranked->pdata[rank], *head = group->folded_into;
        if (head && !head->parts) head->parts = g_ptr_array_new();
        if (head) g_ptr_array_add(head->parts, group);
    }
    for (guint rank = 0; rank < analysis->ranked->len; rank++) {
        struct group *head = analysis->ranked->pdata[rank];
        if (!head->parts) continue;
        g_ptr_array_sort(head->parts, largest_first);
        g_ptr_array_insert(head->parts, 0, head);
        head->with_parts = groups_sum(analysis, head->parts);
        g_ptr_array_remove_index(head->parts, 0);
    }
}

void fold_groups(struct analysis *analysis, struct group **group_of) {
    g_autofree struct member *members = g_new0(struct member, analysis->ranked->len + 1);
    g_autoptr(GHashTable) table = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct folding folding = {analysis, members, table};
    for (guint rank = 0; rank < analysis->ranked->len; rank++) members[rank].leader = rank;
    count_ownerships(&folding, group_of);
    g_autoptr(GList) ownerships = g_hash_table_get_keys(table);
    join_leaks(&folding, ownerships);
    choose_heads(&folding);
    fold_containers(&folding, ownerships);
    sum_parts(analysis);
}
