/* Merges the groups of single stacks into the report's rows, and divides each row among its heaps.
 *
 * The stacks that reach one line are one row, unless they differ in one of these ways:
 * - In their class, their tag, the library that made their blocks, or whether realloc did.
 * - In the line of script, or the function of generated code, that called the site.
 * - In whether they have lost blocks. The rest of the line's blocks are in use.
 * - In size, if the line is in a small wrapper: see callers_choose_sizes.
 * - In the root that holds them, if they grow under several roots: see tell_apart_by_root.
 * - In how steadily they grow: see add_rows_of_kind.
 *
 * A row's history includes the line's stacks that have no blocks left. */
#include "reader/heaps.h"
#include "reader/wrappers.h"
#include "report/analysis.h"
#include "report/describe.h"

/* The group's interned file name, or its frame if the code has no debug information. A driver's
 * lines mean nothing to the game's developer, so each of a driver's modules counts as one place. */
static const void *place_of(const struct group *group) {
    if (group->origin.is_driver) return group->origin.frame->address.module;
    if (group->key.macro_file && !site_is_script(group->last_seen_in, group->site))
        return group->key.macro_file;
    return group->origin.file ? (const void *)group->origin.file : group->origin.frame;
}

static guint line_hash(const void *pointer) {
    const struct group *group = pointer;
    return g_direct_hash(place_of(group)) + (group->origin.is_driver ? 0 : group->origin.line) +
           g_direct_hash(group->key.tag) + 31 * g_direct_hash(group->folded_into);
}

static gboolean share_line(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return place_of(a) == place_of(b) && a->key.tag == b->key.tag &&
           a->key.memory == b->key.memory && a->key.gpu_kind == b->key.gpu_kind &&
           a->is_librarys_own == b->is_librarys_own && a->folded_into == b->folded_into &&
           (a->origin.is_driver ||
            (a->origin.line == b->origin.line && a->key.resized == b->key.resized));
}

static guint class_hash(const void *pointer) {
    const struct group *group = pointer;
    return line_hash(group) + (group->origin.is_driver ? 0 : g_direct_hash(group->class_name));
}

static gboolean share_class(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return share_line(a, b) && (a->origin.is_driver || a->class_name == b->class_name);
}

static guint kind_hash(const void *pointer) {
    const struct group *group = pointer;
    return class_hash(group) + g_direct_hash(group->folded_into ? NULL : group->script_caller) +
           (group->origin.is_driver ? 0 : (guint)group->callers_size);
}

/* Folded stacks are told apart by their owners, so their own verdicts, roots and script callers do
 * not matter. */
static gboolean share_kind(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    if (!share_class(a, b)) return false;
    if (a->origin.is_driver) return true;
    return a->callers_size == b->callers_size && a->library == b->library &&
           (a->folded_into || (!a->lost.blocks == !b->lost.blocks && a->own_root == b->own_root &&
                               a->script_caller == b->script_caller));
}

/* Splits `groups` into sets that are `equal`, and returns an array of those arrays. The sets, and
 * the groups in each, keep the order of `groups`. */
static GPtrArray *partition(const GPtrArray *groups, GHashFunc hash, GEqualFunc equal) {
    GPtrArray *sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) known = g_hash_table_new(hash, equal);
    for (guint i = 0; i < groups->len; i++) {
        GPtrArray *set = g_hash_table_lookup(known, groups->pdata[i]);
        if (!set) {
            g_hash_table_insert(known, groups->pdata[i], set = g_ptr_array_new());
            g_ptr_array_add(sets, set);
        }
        g_ptr_array_add(set, groups->pdata[i]);
    }
    return sets;
}

/* Whether the stacks' line is in a small function (see frame_is_small), each caller always asks for
 * one size, and the sizes differ. Such a function is a wrapper with too few callers for
 * reader/wrappers.c to find it. */
static bool callers_choose_sizes(const GPtrArray *stacks) {
    const struct group *first = stacks->pdata[0];
    bool differ = false;
    for (guint i = 0; i < stacks->len; i++) {
        const struct group *stack = stacks->pdata[i];
        if (stack->least_size != stack->most_size) return false;
        differ |= stack->least_size != first->least_size;
    }
    if (!differ || !first->origin.frame || !frame_is_small(first->origin.frame)) return false;
    g_autoptr(GHashTable) by_caller = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < stacks->len; i++) {
        struct group *stack = stacks->pdata[i];
        guint own = group_frames(stack, frames);
        void *caller = own + 1 < frames->len ? frames->pdata[own + 1] : NULL;
        const struct group *other = g_hash_table_lookup(by_caller, caller);
        if (other && other->least_size != stack->least_size) return false;
        g_hash_table_insert(by_caller, caller, stack);
    }
    return true;
}

static void tell_apart_by_size(const GPtrArray *stacks) {
    const struct group *first = stacks->pdata[0];
    if (first->class_name || first->key.memory == MEMORY_MAPPED || !callers_choose_sizes(stacks))
        return;
    for (guint i = 0; i < stacks->len; i++) {
        struct group *stack = stacks->pdata[i];
        stack->callers_size = stack->least_size;
    }
}

/* The name of the root that holds a clear majority of the stack's blocks. NULL if there is none, or
 * if any block is lost. */
static void *clear_root(const struct group *stack) {
    bool is_clear = !stack->lost.blocks && 2 * stack->root.lead > stack->live.blocks;
    return is_clear ? (void *)stack->root.candidate : NULL;
}

/* A shared list or table allocates the nodes of every cache on one line, and only their roots tell
 * the caches apart. Roots are used only if several keep growing, since any passing pointer can be
 * the root of a single block. */
static void tell_apart_by_root(const GPtrArray *stacks) {
    if (stacks->len < 2) return;
    g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < stacks->len; i++) {
        const struct group *stack = stacks->pdata[i];
        if (stack->live.blocks > 1 && stack->trend == TREND_GROWING && clear_root(stack))
            g_hash_table_add(roots, clear_root(stack));
    }
    for (guint i = 0; i < stacks->len && g_hash_table_size(roots) > 1; i++) {
        struct group *stack = stacks->pdata[i];
        stack->own_root = g_hash_table_lookup(roots, clear_root(stack));
    }
}

void tell_callers_apart(const GPtrArray *stacks) {
    g_autoptr(GPtrArray) lines = partition(stacks, class_hash, share_class);
    for (guint i = 0; i < lines->len; i++) {
        tell_apart_by_size(lines->pdata[i]);
        tell_apart_by_root(lines->pdata[i]);
    }
}

/* Returns the row for the stacks, or NULL if none of them has blocks left. The first stack is the
 * worst, and the row takes its call stack, holders and example. */
static struct group *merge(struct analysis *analysis, const GPtrArray *stacks) {
    if (!stacks->len || group_is_emptied(stacks->pdata[0])) return NULL;
    if (stacks->len == 1) return stacks->pdata[0];
    struct group *row = groups_sum(analysis, stacks);
    row->stacks = 0;
    for (guint i = 0; i < stacks->len; i++) row->stacks += !group_is_emptied(stacks->pdata[i]);
    return row;
}

static void add_row(GPtrArray *rows, struct group *row, const GPtrArray *stacks) {
    for (guint i = 0; i < stacks->len; i++) ((struct group *)stacks->pdata[i])->row = row;
    if (row) g_ptr_array_add(rows, row);
}

/* Returns the stacks whose trend is `limit` or worse, or without `within` all the others. For any
 * limit but TREND_GROWING, the emptied stacks count as within it. Otherwise a menu that is reloaded
 * by another path each time would seem to grow. */
static GPtrArray *select_stacks(const GPtrArray *stacks, enum trend limit, bool within) {
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < stacks->len; i++) {
        struct group *stack = stacks->pdata[i];
        if ((group_is_emptied(stack) ? limit != TREND_GROWING : stack->trend <= limit) == within)
            g_ptr_array_add(chosen, stack);
    }
    return chosen;
}

/* Makes one row of the stacks. But if some of them grow more steadily than their sum, they get a
 * row of their own, so that the ups and downs of the others do not hide a leak. */
static void add_rows_of_kind(struct analysis *analysis, GPtrArray *rows, const GPtrArray *stacks) {
    static const enum trend limits[] = {TREND_ONCE, TREND_GROWING};
    struct group *worst = merge(analysis, stacks);
    /* A mapping is made for whichever caller happens to need memory at the time, so a row of
     * mappings is never split. */
    bool stays_whole = !worst || stacks->len == 1 || analysis->by_line || worst->folded_into ||
                       worst->origin.is_driver || worst->key.memory == MEMORY_MAPPED;
    const enum trend *limit = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(limits) && !stays_whole; i++) {
        if (worst->trend == TREND_GROWING || worst->trend == TREND_UNKNOWN) break;
        g_autoptr(GPtrArray) risers = select_stacks(stacks, limits[i], true);
        struct group *row = merge(analysis, risers);
        if (!row || row->trend > TREND_ONCE || row->trend >= worst->trend) continue;
        worst = row;
        limit = &limits[i];
    }
    if (!limit) return add_row(rows, worst, stacks);
    g_autoptr(GPtrArray) risers = select_stacks(stacks, *limit, true);
    g_autoptr(GPtrArray) others = select_stacks(stacks, *limit, false);
    add_row(rows, worst, risers);
    add_row(rows, merge(analysis, others), others);
}

void merge_into_rows(struct analysis *analysis, const GPtrArray *stacks, GPtrArray *rows) {
    g_autoptr(GPtrArray) kinds = analysis->keeps_stacks ? partition(stacks, NULL, NULL)
                                 : analysis->by_line    ? partition(stacks, line_hash, share_line)
                                                        : partition(stacks, kind_hash, share_kind);
    for (guint i = 0; i < kinds->len; i++) add_rows_of_kind(analysis, rows, kinds->pdata[i]);
}

/* The rest of this file divides each row's blocks among their heaps. The heap is not part of a
 * group's key. If it were, a game that names each level's heap after the level, and destroys none,
 * would have no row that grows. */

static guint share_hash(const void *pointer) {
    const struct heap_share *share = pointer;
    return share->row->index * 31 + g_direct_hash(share->name);
}

static gboolean share_equal(const void *left, const void *right) {
    const struct heap_share *a = left, *b = right;
    return a->row == b->row && a->name == b->name;
}

static struct heap_share *find_share(GHashTable *shares, struct group *row, const char *name) {
    struct heap_share key = {.row = row, .name = name};
    struct heap_share *share = g_hash_table_lookup(shares, &key);
    if (share) return share;
    share = g_memdup2(&key, sizeof key);
    g_hash_table_add(shares, share);
    if (!row->heaps) row->heaps = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(row->heaps, share);
    return share;
}

static int largest_share_first(const void *left, const void *right) {
    const struct heap_share *a = *(void *const *)left, *b = *(void *const *)right;
    return ((a->live.bytes < b->live.bytes) - (a->live.bytes > b->live.bytes))
               ?: strcmp(a->name, b->name);
}

void share_rows_among_heaps(struct analysis *analysis, struct group **group_of) {
    const struct snapshot *snapshot = analysis->snapshot;
    if (!snapshot->heaps.count) return;
    g_autofree const char **names = g_new(const char *, snapshot->heaps.count + 1);
    for (uint32_t i = 0; i <= snapshot->heaps.count; i++) names[i] = heap_name(snapshot, i);
    g_autoptr(GHashTable) shares = g_hash_table_new(share_hash, share_equal);
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        const struct snapshot_block *block = &snapshot->blocks.at[i];
        if (group_of[i] && snapshot_block_has_heap(block))
            tally_add(&find_share(shares, group_of[i]->row, names[block->heap])->live,
                      tally_of(snapshot, block));
    }
    for (guint i = 0; i < analysis->ranked->len; i++) {
        struct group *row = analysis->ranked->pdata[i];
        if (row->heaps) g_ptr_array_sort(row->heaps, largest_share_first);
    }
}
