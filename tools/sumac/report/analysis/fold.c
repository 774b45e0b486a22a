/* Finds which stacks' blocks are only parts of another leak, so that the report can fold them under
 * it. A block's owner is the topmost block on its chain of holders that leaks as it does: both are
 * lost, or both grow alike. A stack is folded under the row that owns over half of its blocks.
 *
 * - A lost leak is named for the block at the top of its chain.
 * - A held leak is named for the object, and not for the nodes of a container that only lists it.
 * - One held block that holds many, such as a cache, owns nothing.
 * - Only a block's shortest chain is followed. So a part that a global table also points to keeps
 *   its own row. */
#include "report/analysis.h"

#include "report/describe.h"

/* Values in `owners` besides a block's index. */
#define NO_OWNER SNAPSHOT_NONE
#define UNRESOLVED (SNAPSHOT_NONE - 1)

enum answer { UNASKED, NO, YES };

/* What folding knows of one group. The array is indexed by the group's `index`. */
struct member {
    enum answer is_container;
    /* The bytes of the leaked objects that the group's only block points to. */
    uint64_t listed_bytes;
    struct vote owning_row; /* a vote on which row owns the group's blocks */
    uint64_t owned_blocks;  /* how many of the blocks the winning row really owns */
    /* A stack of the winning row, if that owns over half of the blocks; or NULL. */
    struct group *owner;
    const struct member *visitor;
};

struct folding {
    const struct analysis *analysis;
    const struct snapshot *snapshot;
    struct group **group_of;
    struct member *members;
    uint32_t *owners; /* by block */
    bool *lists;      /* by block: true if it looks like a table's node; see find_lists */
};

static bool is_suspect(const struct analysis *analysis, const struct group *group) {
    return group && !group->origin.is_driver && !group->is_librarys_own &&
           !site_is_script(analysis->sites, group->site) &&
           (group->lost.blocks || group_has_gained(analysis, group));
}

static bool leak_alike(const struct group *a, const struct group *b) {
    if (a->lost.blocks || b->lost.blocks) return a->lost.blocks && b->lost.blocks;
    return a->trend == b->trend || a->row->trend == b->row->trend;
}

/* The block's holder if the two leak alike, or else SNAPSHOT_NONE. */
static uint32_t leaking_holder(const struct folding *folding, uint32_t block) {
    uint32_t above = folding->snapshot->verdicts.at[block].holder;
    if (above == SNAPSHOT_NONE) return above;
    const struct group *held = folding->group_of[block], *holder = folding->group_of[above];
    return is_suspect(folding->analysis, held) && is_suspect(folding->analysis, holder) &&
                   leak_alike(holder, held)
               ? above
               : SNAPSHOT_NONE;
}

static bool is_lost(const struct folding *folding, uint32_t block) {
    return folding->snapshot->verdicts.at[block].reach == SNAPSHOT_LOST;
}

/* Whether `holder` is its stack's only block, is not lost, and holds a block of a stack that has
 * many. It may be a cache or the whole world, with several separate leaks in it. */
static bool is_hub(const struct folding *folding, uint32_t holder, uint32_t block) {
    return !is_lost(folding, holder) && folding->group_of[holder]->live.blocks == 1 &&
           folding->group_of[block]->live.blocks > 2;
}

/* Whether the blocks are the storage of a standard container, or of an array that grows. */
static bool is_container(const struct group *group) {
    if (group->class_name) return false;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0, own = group_frames(group, frames); i < own; i++) {
        const char *name = ((struct frame *)frames->pdata[i])->short_function;
        if (name && (g_str_has_suffix(name, "::allocate") || strstr(name, "::_M_realloc")))
            return true;
    }
    return group->key.resized;
}

/* Whether the block is a node: part of a container that keeps leaked objects alive, and not the
 * leak itself. Nothing keeps a lost block alive, so a lost block is never a node. */
static bool is_node(const struct folding *folding, uint32_t block) {
    if (is_lost(folding, block)) return false;
    const struct group *group = folding->group_of[block];
    struct member *member = &folding->members[group->index];
    if (!member->is_container) member->is_container = is_container(group) ? YES : NO;
    return member->is_container == YES || folding->lists[block];
}

/* Marks each classless block that holds an older object with a class. An object's constructor may
 * enter it in a table, and the table's node is then younger than the object. */
static void find_lists(struct folding *folding) {
    const struct snapshot_block *blocks = folding->snapshot->blocks.at;
    for (uint32_t i = 0; i < folding->snapshot->verdicts.count; i++) {
        uint32_t above = leaking_holder(folding, i);
        if (above != SNAPSHOT_NONE && blocks[i].number < blocks[above].number &&
            folding->group_of[i]->class_name && !folding->group_of[above]->class_name)
            folding->lists[above] = true;
    }
}

static bool can_own(const struct folding *folding, uint32_t block, bool nodes_can) {
    const struct group *group = folding->group_of[block];
    return is_suspect(folding->analysis, group) && is_suspect(folding->analysis, group->row) &&
           (nodes_can || !is_node(folding, block));
}

/* Gives each block that has no owner yet the topmost possible owner on its chain, which may be the
 * block itself. A damaged file may have a loop of holders, which is cut where it is met. */
static void find_owners(struct folding *folding, bool nodes_can) {
    uint32_t *owners = folding->owners, count = (uint32_t)folding->snapshot->verdicts.count;
    for (uint32_t i = 0; i < count; i++)
        if (owners[i] == NO_OWNER) owners[i] = UNRESOLVED;
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = i;
        for (g_array_set_size(path, 0); at != SNAPSHOT_NONE && owners[at] == UNRESOLVED;) {
            owners[at] = NO_OWNER;
            g_array_append_val(path, at);
            uint32_t above = leaking_holder(folding, at);
            at = above != SNAPSHOT_NONE && is_hub(folding, above, at) ? SNAPSHOT_NONE : above;
        }
        uint32_t owner = at == SNAPSHOT_NONE ? NO_OWNER : owners[at];
        for (guint step = path->len; step--;) {
            at = g_array_index(path, uint32_t, step);
            if (owner == NO_OWNER && can_own(folding, at, nodes_can)) owner = at;
            owners[at] = owner;
        }
    }
}

/* Gives each node that has no owner to an object that the node lists. If the node is a lone array,
 * the objects that it lists must also add up to half of its size. Otherwise any growing buffer with
 * one such pointer in it would be taken for a part. */
static void give_nodes_to_objects(struct folding *folding) {
    uint32_t *owners = folding->owners, count = (uint32_t)folding->snapshot->verdicts.count;
    g_autoptr(GArray) given = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++)
        if (owners[i] == i) g_array_append_val(given, i);
    /* `given` is a queue, so each node goes to the nearest object. */
    for (guint next = 0; next < given->len; next++) {
        uint32_t block = g_array_index(given, uint32_t, next),
                 above = leaking_holder(folding, block);
        if (above == SNAPSHOT_NONE || owners[above] != NO_OWNER || !is_node(folding, above))
            continue;
        if (is_hub(folding, above, block)) {
            uint64_t *listed = &folding->members[folding->group_of[above]->index].listed_bytes;
            *listed += folding->snapshot->blocks.at[block].size;
            if (folding->snapshot->blocks.at[above].size > 2 * *listed) continue;
        }
        owners[above] = owners[block];
        g_array_append_val(given, above);
    }
}

/* The unit that is folded as a whole: the stack, or with --by-line the row of its line. */
static const struct group *unit_of(const struct folding *folding, const struct group *stack) {
    return folding->analysis->by_line ? stack->row : stack;
}

static struct member *member_of(const struct folding *folding, const struct group *stack) {
    return &folding->members[unit_of(folding, stack)->index];
}

static struct group *owning_stack(const struct folding *folding, uint32_t block) {
    uint32_t owner = folding->owners[block];
    return folding->group_of[owner == NO_OWNER ? block : owner];
}

static void count_votes(struct folding *folding) {
    uint32_t count = (uint32_t)folding->snapshot->verdicts.count;
    for (uint32_t i = 0; i < count; i++)
        if (folding->group_of[i])
            vote_for(&member_of(folding, folding->group_of[i])->owning_row,
                     (uintptr_t)owning_stack(folding, i)->row);
    for (uint32_t i = 0; i < count; i++) {
        const struct group *stack = folding->group_of[i];
        if (!stack) continue;
        struct member *member = member_of(folding, stack);
        struct group *owner = owning_stack(folding, i);
        if ((uintptr_t)owner->row != member->owning_row.candidate || owner->row == stack->row)
            continue;
        member->owned_blocks +=
            tally_of(folding->snapshot, &folding->snapshot->blocks.at[i]).blocks;
        if (2 * member->owned_blocks > unit_of(folding, stack)->live.blocks) member->owner = owner;
    }
}

/* Follows owners upwards, since an owner's stack may itself be a part of another leak. If the
 * owners form a cycle, the stack at which the cycle closes is the head. */
static struct group *head_above(struct folding *folding, struct group *stack) {
    const struct member *start = member_of(folding, stack);
    for (struct member *at; (at = member_of(folding, stack))->owner; stack = at->owner) {
        if (at->visitor == start) {
            at->owner = NULL;
            break;
        }
        at->visitor = start;
    }
    return stack;
}

void find_heads(const struct analysis *analysis, struct group **group_of, struct group **heads) {
    size_t count = analysis->snapshot->verdicts.count;
    g_autofree struct member *members = g_new0(struct member, analysis->owned->len);
    g_autofree uint32_t *owners = g_new(uint32_t, count + 1);
    g_autofree bool *lists = g_new0(bool, count + 1);
    struct folding folding = {analysis, analysis->snapshot, group_of, members, owners, lists};
    for (size_t i = 0; i < count; i++) owners[i] = NO_OWNER;
    find_lists(&folding);
    find_owners(&folding, false);
    give_nodes_to_objects(&folding);
    find_owners(&folding, true);
    count_votes(&folding);
    for (guint i = 0; i < analysis->by_stack->len; i++) {
        struct group *stack = analysis->by_stack->pdata[i], *head = head_above(&folding, stack);
        heads[i] = head->row == stack->row ? NULL : head;
    }
}
