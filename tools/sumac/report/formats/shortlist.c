#include "report/formats/shortlist.h"

/* A line may be a wrapper that the whole game calls, so more than its worst stack is shown. */
enum { SHOWN_OF_A_KIND = 2 };

struct kind {
    guint shown;
    guint first_entry;
};

static gboolean are_alike(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return group_line_equal(a, b) && a->trend == b->trend && !a->lost.blocks == !b->lost.blocks;
}

GArray *shortlist(const struct analysis *analysis, guint most, bool folds) {
    GArray *entries = g_array_new(false, false, sizeof(struct entry));
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(group_line_hash, are_alike, NULL, g_free);
    for (guint rank = 0; rank < analysis->ranked->len; rank++) {
        struct group *group = analysis->ranked->pdata[rank];
        struct kind *kind = g_hash_table_lookup(kinds, group);
        if (folds && kind && kind->shown == SHOWN_OF_A_KIND) {
            struct entry *entry = &g_array_index(entries, struct entry, kind->first_entry);
            entry->alike++;
            tally_add(&entry->alike_live, group->live);
        } else if (entries->len < most) {
            if (!kind) g_hash_table_insert(kinds, group, kind = g_new0(struct kind, 1));
            if (!kind->shown++) kind->first_entry = entries->len;
            g_array_append_vals(entries, &(struct entry){.rank = rank}, 1);
        }
    }
    return entries;
}
