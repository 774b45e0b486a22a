/* Divides each row's blocks among their heaps. A heap is no part of a group's key: if it were, a
 * game that names each level's heap after the level, and destroys none, would have no row that
 * grows. */
#include "report/analysis.h"

#include "reader/snapshot/heaps.h"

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

static int largest_first(const void *left, const void *right) {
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
        if (row->heaps) g_ptr_array_sort(row->heaps, largest_first);
    }
}
