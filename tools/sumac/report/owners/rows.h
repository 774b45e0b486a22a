/* Cuts the tree of owners down to the rows that are shown. */
#pragma once

#include "report/owners.h"

/* An entry, or the sum of those children of an entry that are not shown. */
struct owner_row {
    const struct owner_entry *owner; /* NULL in a sum */
    /* The index of the parent's row; the first row is the top, and is its own parent. */
    guint parent;
    guint depth, children;
    uint64_t entries; /* in a sum: how many entries it covers */
    uint64_t bytes, blocks;
    int64_t change, blocks_change;
};

/* Returns a flag for each entry, by index. It is set for the top and for the first `count` of the
 * view's ranked entries. */
bool *owners_choose(const struct owners_view *view, guint count);

/* Returns the rows of the chosen entries, in preorder. A row's bytes are its own bytes plus its
 * children's. */
GArray *owners_rows(const struct owners_view *view, const bool *chosen);

/* The caller frees it. */
char *owner_row_label(const struct owners_view *view, const struct owner_row *row);

/* Whether there are at least 3 snapshots, and the entry grew from each to the next. */
bool owner_is_growing(const struct owners *owners, const struct owner_entry *owner);
