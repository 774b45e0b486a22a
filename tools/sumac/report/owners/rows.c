/* This file also builds the owners view, whose main work is to decide which rows matter most. */
#include "report/owners/rows.h"

#include "common/messages.h"
#include "common/text.h"
#include "report/owners/words.h"
#include "report/views/build.h"

#include <math.h>

enum { ROOTS_NAMED = 3, PARTS_THAT_MATTER = 10 };

/* How much an entry deserves a row: by its change, and among equals by its bytes. */
struct merit {
    double change, bytes;
    bool is_allowed;
};

static bool is_better(struct merit a, struct merit b) {
    return a.change != b.change ? a.change > b.change : a.bytes > b.bytes;
}

static bool has_name(const struct owner_entry *owner, const char *focus,
                     const struct analysis *analysis) {
    g_autofree char *label = owner_label(analysis, owner);
    for (guint i = 0; owner->members && i < owner->members->len; i++)
        if (strstr(g_array_index(owner->members, struct member, i).kind->name ?: "", focus))
            return true;
    return strstr(label, focus);
}

/* Stores and returns the merit of `owner`. `level` is its depth below the entry in focus, or -1 if
 * it is above that entry. Merit is divided by level + 2, or one long chain would take every row. An
 * entry has at least the merit of its best descendant, so that a leak shows even where a sibling
 * has shrunk by as much. */
static struct merit judge(const struct owners_view *view, const struct layout *layout,
                          const struct owner_entry *owner, int level, struct merit *merits) {
    if (level < 0 && owner->parent && has_name(owner, layout->focus, view->analysis)) level = 1;
    if (layout->depth && level > layout->depth) return (struct merit){0};
    struct merit merit = {0};
    if (level >= 0)
        merit = (struct merit){fabs((double)owner_change(view->owners, owner)) / (level + 2),
                               (double)owner_bytes(view->owners, owner) / (level + 2), true};
    for (guint i = 0; owner->children && i < owner->children->len; i++) {
        struct merit below =
            judge(view, layout, owner->children->pdata[i], level < 0 ? level : level + 1, merits);
        if (below.is_allowed && (!merit.is_allowed || is_better(below, merit))) merit = below;
    }
    return merits[owner->index] = merit;
}

/* The sort is stable, so a parent stays before a child of equal merit. */
static int best_first(const void *left, const void *right, void *context) {
    const struct merit *merits = context;
    struct merit a = merits[(*(struct owner_entry *const *)left)->index];
    struct merit b = merits[(*(struct owner_entry *const *)right)->index];
    return is_better(b, a) - is_better(a, b);
}

static GPtrArray *rank(const struct owners_view *view, const struct layout *layout) {
    const GPtrArray *entries = view->owners->entries;
    g_autofree struct merit *merits = g_new0(struct merit, entries->len);
    judge(view, layout, entries->pdata[0], layout->focus ? -1 : 0, merits);
    GPtrArray *ranked = g_ptr_array_new();
    for (guint i = 1; i < entries->len; i++)
        if (merits[i].is_allowed) g_ptr_array_add(ranked, entries->pdata[i]);
    g_ptr_array_sort_with_data(ranked, best_first, merits);
    return ranked;
}

static const struct owner_entry *first_child(const struct owner_entry *parent,
                                             enum owner_role role) {
    for (guint i = 0; parent && parent->children && i < parent->children->len; i++)
        if (((const struct owner_entry *)parent->children->pdata[i])->role == role)
            return parent->children->pdata[i];
    return NULL;
}

/* What a root owns, plus the shared memory for which it is the most direct root. */
struct credit {
    const char *name;
    double amount;
};

static void add_credits(GHashTable *credits, const struct owners *owners,
                        const struct owner_entry *parent) {
    for (guint i = 0; parent->children && i < parent->children->len; i++) {
        const struct owner_entry *owner = parent->children->pdata[i];
        if (!owner->name) continue;
        struct credit *credit = g_hash_table_lookup(credits, owner->name);
        if (!credit)
            g_hash_table_insert(credits, (void *)owner->name, credit = g_new0(struct credit, 1));
        credit->name = owner->name;
        credit->amount += owners->snapshots > 1 ? (double)owner_change(owners, owner)
                                                : (double)owner_bytes(owners, owner);
    }
}

static int most_credit_first(const void *left, const void *right) {
    const struct credit *a = left, *b = right;
    return a->amount != b->amount ? (a->amount < b->amount) - (a->amount > b->amount)
                                  : strcmp(a->name, b->name);
}

/* Ranks the roots by their credit. It is used when over 1/10 of the heap is shared, since no row of
 * the tree then shows which root has the most. A stale word may also move a container from its
 * owner to the shared memory, and that move does not change the root's credit. */
static void name_largest(const struct owners_view *view, const struct owner_entry *shared) {
    const struct owners *owners = view->owners;
    g_autoptr(GHashTable) credits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    add_credits(credits, owners, shared->parent);
    add_credits(credits, owners, shared);
    g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_values(credits), most_credit_first);
    g_autoptr(GString) text = g_string_new(NULL);
    const GList *at = ranked;
    for (int i = 0; at && i < ROOTS_NAMED; at = at->next, i++) {
        const struct credit *credit = at->data;
        if (credit->amount <= 0) break;
        g_string_append_printf(
            text, "%s%s (%s)", i ? ", " : "", credit->name,
            (owners->snapshots > 1 ? change_text : amount_text)(credit->amount).text);
    }
    if (text->len)
        add_sentence(view->view->summary, "%s, with shared memory: %s.",
                     owners->snapshots > 1 ? "Grew most" : "Largest", text->str);
    add_sentence(view->view->notes,
                 "Each shared row names first the root that leads to its blocks most directly. %s",
                 owners->has_rounded_sizes ? "The others may be stale words."
                                           : "That root is the likeliest owner.");
}

static bool matters(const struct owners *owners, const struct owner_entry *entry) {
    for (guint i = 0; entry && i < owners->snapshots; i++)
        if (entry->bytes[i] > entry->parent->bytes[i] / PARTS_THAT_MATTER) return true;
    return false;
}

static void summarise(const struct owners_view *view) {
    const struct owners *owners = view->owners;
    const struct owner_entry *top = owners->entries->pdata[0];
    const struct owner_entry *shared = first_child(top, OWNER_SHARED),
                             *lost = first_child(top, OWNER_LOST);
    uint64_t bytes = owner_bytes(owners, top);
    uint64_t shared_bytes = shared ? owner_bytes(owners, shared) : 0;
    uint64_t lost_bytes = lost ? owner_bytes(owners, lost) : 0;
    add_sentence(view->view->summary,
                 "%s in %s block%s: %s has one owner, %s is shared, and %s is %s.",
                 size_text(bytes).text, count_text(top->blocks).text, plural(top->blocks),
                 size_text(bytes - shared_bytes - lost_bytes).text, size_text(shared_bytes).text,
                 size_text(lost_bytes).text, lost_word(view->analysis->snapshot));
    view_add_total(view->view, "bytes", (double)bytes);
    view_add_total(view->view, "blocks", (double)top->blocks);
    view_add_total(view->view, "shared_bytes", (double)shared_bytes);
    bool is_whole = !(view->analysis->snapshot->process->traits & SNAPSHOT_INCOMPLETE);
    view_add_total(view->view, is_whole ? "lost_bytes" : "unreached_bytes", (double)lost_bytes);
    view_add_change(view->view, owners);
    if (matters(owners, shared)) name_largest(view, shared);
}

struct owners_view *owners_view_new(const struct analysis *analysis, const struct layout *layout,
                                    GError **error) {
    if (!analysis_has_graphs(analysis, "owners", error)) return NULL;
    g_autoptr(OwnersView) view = g_new(struct owners_view, 1);
    view->analysis = analysis;
    view->owners = owners_new(analysis->snapshots, &analysis->filter);
    view->view = view_of_graph("owners", analysis, view->owners->has_rounded_sizes);
    view->ranked = rank(view, layout);
    summarise(view);
    if (!layout->focus || view->ranked->len) return g_steal_pointer(&view);
    fail_with(error, "no owner has \"%s\" in its name; --top all lists them", layout->focus);
    return NULL;
}

void owners_view_free(struct owners_view *view) {
    owners_free(view->owners);
    view_free(view->view);
    g_ptr_array_unref(view->ranked);
    g_free(view);
}

bool *owners_choose(const struct owners_view *view, guint count) {
    bool *chosen = g_new0(bool, view->owners->entries->len);
    chosen[0] = true;
    for (guint i = 0; i < count; i++)
        chosen[((const struct owner_entry *)view->ranked->pdata[i])->index] = true;
    return chosen;
}

static void add_to_row(struct owner_row *row, const struct owners *owners,
                       const struct owner_entry *owner) {
    row->bytes += owner_bytes(owners, owner);
    row->blocks += owner->blocks;
    row->change = (int64_t)((uint64_t)row->change + (uint64_t)owner_change(owners, owner));
    row->blocks_change += (int64_t)(owner->blocks - owner->oldest_blocks);
}

static void add_rows(GArray *rows, const struct owners *owners, const bool *chosen,
                     const struct owner_entry *owner, guint parent) {
    struct owner_row row = {owner, parent, .depth = owner->depth};
    add_to_row(&row, owners, owner);
    guint index = g_array_append_val(rows, row)->len - 1, shown = 0;
    struct owner_row rest = {NULL, index, .depth = owner->depth + 1};
    for (guint i = 0; owner->children && i < owner->children->len; i++) {
        const struct owner_entry *child = owner->children->pdata[i];
        if (chosen[child->index]) {
            add_rows(rows, owners, chosen, child, index);
            shown++;
        } else {
            add_to_row(&rest, owners, child);
            rest.entries++;
        }
    }
    if (rest.entries) g_array_append_val(rows, rest);
    g_array_index(rows, struct owner_row, index).children = shown + (rest.entries > 0);
}

GArray *owners_rows(const struct owners_view *view, const bool *chosen) {
    GArray *rows = g_array_new(false, false, sizeof(struct owner_row));
    add_rows(rows, view->owners, chosen, view->owners->entries->pdata[0], 0);
    return rows;
}

char *owner_row_label(const struct owners_view *view, const struct owner_row *row) {
    return row->owner ? owner_label(view->analysis, row->owner)
                      : g_strdup_printf("%s more", count_text(row->entries).text);
}

bool owner_is_growing(const struct owners *owners, const struct owner_entry *owner) {
    for (guint i = 1; i < owners->snapshots; i++)
        if (owner->bytes[i] <= owner->bytes[i - 1]) return false;
    return owners->snapshots > 2;
}
