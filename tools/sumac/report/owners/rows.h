/* Cuts the tree of owners down to the rows that are shown. */
#pragma once

#include "report/owners.h"

/* An entry, or the sum of those children of an entry that are not shown. */
struct owner_row {
    const struct owner_entry *owner; /* NULL in a sum */
    guint parent; /* the index of its row; the first row is the top, and its own */
    guint depth, children;
    uint64_t entries; /* in a sum */
    uint64_t bytes, blocks;
    int64_t change, blocks_change;
};

/* Marks, by index, the top and the first `count` of the view's ranked entries. */
bool *owners_choose(const struct owners_view *view, guint count);

/* The rows of the marked entries in preorder. Each row's own bytes and its children add up to it.
 */
GArray *owners_rows(const struct owners_view *view, const bool *chosen);

/* The caller frees it. */
char *owner_row_label(const struct owners_view *view, const struct owner_row *row);

/* Whether it grew from each snapshot to the next, and there are three at least. */
bool owner_is_growing(const struct owners *owners, const struct owner_entry *owner);
