/* The tree of owners for programs to read: as JSON, as CSV, and as the data of the page. */
#include "common/messages.h"
#include "report/formats/json.h"
#include "report/formats/json_writer.h"
#include "report/notes.h"
#include "report/owners/rows.h"
#include "report/owners/words.h"

#include <inttypes.h>

/* Without --top, the page has this many entries, and the owners of its groups. With many more, the
 * file would be many MB, and its search would lag. */
enum { ENTRIES_ON_A_PAGE = 6000, MEMBERS_LISTED = 8 };

static const char *role_key(const struct owners_view *view, const struct owner_entry *owner) {
    static const char *const keys[] = {
        [OWNER_ALL] = "all",         [OWNER_ROOT] = "root",     [OWNER_SHARED] = "shared",
        [OWNER_SHARERS] = "sharers", [OWNER_CYCLES] = "cycles", [OWNER_FIELD] = "field",
        [OWNER_BLOCKS] = "blocks",   [OWNER_OTHERS] = "others"};
    if (!owner) return "more";
    return owner->role == OWNER_LOST ? lost_word(view->analysis->snapshot) : keys[owner->role];
}

static const char *name_of(const struct owner_entry *owner) {
    return owner && owner->role != OWNER_CYCLES ? owner->name : NULL;
}

static void add_members(GString *out, const GArray *members) {
    json_token(out, "members", "[");
    for (guint i = 0; i < MIN(members->len, MEMBERS_LISTED); i++) {
        const struct member *member = &g_array_index(members, struct member, i);
        json_token(out, NULL, "{");
        json_text(out, "class", member->kind->name);
        if (!member->kind->name) json_count(out, "size", member->kind->size);
        json_count(out, "count", member->objects);
        json_count(out, "bytes", member->bytes);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void add_roots(GString *out, const struct owner_entry *owner) {
    if (owner->role == OWNER_ROOT) json_text(out, "root_kind", root_kind_key(owner->root.kind));
    if (owner->root.type) json_text(out, "root_type", owner->root.type);
    if (owner->role != OWNER_SHARERS) return;
    json_token(out, "roots", "[");
    for (size_t i = 0; i < MOST_SHARERS && owner->sharers.names[i]; i++)
        json_text(out, NULL, owner->sharers.names[i]);
    g_string_append_c(out, ']');
    json_bool(out, "more_roots", owner->sharers.has_more);
}

static void add_owner(GString *out, const struct owners_view *view,
                      const struct owner_entry *owner) {
    if (name_of(owner)) json_text(out, "name", owner->name);
    json_count(out, "own_bytes", owner->own_bytes);
    json_count(out, "count", owner->count);
    add_roots(out, owner);
    if (owner->members) add_members(out, owner->members);
    if (owner->is_at_most) json_bool(out, "count_is_at_most", true);
    if (owner->is_linked) json_bool(out, "linked", true);
    if (owner->offset != SNAPSHOT_NONE && !owner->has_several_offsets)
        json_unsigned(out, "offset", owner->offset);
    if (owner->site != SNAPSHOT_NONE) {
        json_token(out, "site", "{");
        json_add_origin(out, site_origin(view->analysis->sites, owner->site));
        json_count(out, "bytes", owner->site_bytes);
        g_string_append_c(out, '}');
    }
    if (view->owners->snapshots == 1) return;
    json_signed(out, "change_count", (int64_t)(owner->count - owner->oldest_count));
    json_bool(out, "growing", owner_is_growing(view->owners, owner));
    json_token(out, "history", "[");
    for (guint i = 0; i < view->owners->snapshots; i++) json_count(out, NULL, owner->bytes[i]);
    g_string_append_c(out, ']');
}

static void add_row(GString *out, const struct owners_view *view, const struct owner_row *row) {
    g_autofree char *label = owner_row_label(view, row);
    json_token(out, NULL, "\n{");
    if (row->depth)
        json_unsigned(out, "parent", row->parent);
    else
        json_token(out, "parent", "null");
    json_text(out, "role", role_key(view, row->owner));
    json_text(out, "label", label);
    json_count(out, "bytes", row->bytes);
    json_count(out, "blocks", row->blocks);
    if (view->owners->snapshots > 1) {
        json_signed(out, "change_bytes", row->change);
        json_signed(out, "change_blocks", row->blocks_change);
    }
    if (row->owner) add_owner(out, view, row->owner);
    g_string_append_c(out, '}');
}

/* Leaves the object open. */
static void add_document(GString *out, const char *key, const struct owners_view *view,
                         const GArray *rows) {
    json_open_view(out, key, view->view);
    json_token(out, "owners", "[");
    for (guint i = 0; i < rows->len; i++)
        add_row(out, view, &g_array_index(rows, struct owner_row, i));
    g_string_append_c(out, ']');
}

static GArray *rows_for_a_file(const struct owners_view *view, const struct layout *layout) {
    g_autofree bool *chosen = owners_choose(view, layout_count(layout, view->ranked, G_MAXUINT));
    return owners_rows(view, chosen);
}

void write_owners_json(const struct owners_view *view, const struct layout *layout, FILE *out) {
    g_autoptr(GArray) rows = rows_for_a_file(view, layout);
    /* The bracket, which is not printed, prevents a leading comma. */
    g_autoptr(GString) text = g_string_new("[");
    add_document(text, NULL, view, rows);
    g_autofree char *crash = notes_text(view->analysis->sites, "");
    json_text(text, "crash", *crash ? crash : NULL);
    fprintf(out, "%s}\n", text->str + 1);
}

void write_owners_csv(const struct owners_view *view, const struct layout *layout, FILE *out) {
    g_autoptr(GArray) rows = rows_for_a_file(view, layout);
    g_autoptr(GString) text = g_string_new(NULL);
    print_sentences_of(view->view);
    fputs("id,parent,depth,role,label,name,bytes,blocks,own_bytes,count,change_bytes,change_blocks,"
          "file,line,function,module\r\n",
          out);
    for (guint i = 0; i < rows->len; i++) {
        const struct owner_row *row = &g_array_index(rows, struct owner_row, i);
        const struct owner_entry *owner = row->owner;
        g_autofree char *label = owner_row_label(view, row);
        g_string_printf(text, "%u,", i);
        if (i) g_string_append_printf(text, "%u", row->parent);
        g_string_append_printf(text, ",%u,%s", row->depth, role_key(view, owner));
        csv_add_text(text, label);
        csv_add_text(text, name_of(owner));
        g_string_append_printf(
            text, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRId64 ",%" PRId64,
            row->bytes, row->blocks, owner ? owner->own_bytes : row->bytes,
            owner ? owner->count : 0, row->change, row->blocks_change);
        if (owner && owner->site != SNAPSHOT_NONE)
            csv_add_place(text, site_origin(view->analysis->sites, owner->site));
        else
            g_string_append(text, ",,,,");
        fprintf(out, "%s\r\n", text->str);
    }
}

/* The entry of the block whose holders the group shows. NULL if that block is not in the heap. */
static const struct owner_entry *entry_of_group(const struct owners_view *view,
                                                const struct group *group) {
    const struct snapshot *snapshot = view->analysis->snapshot;
    const struct snapshot_block *block =
        group->chain_end == SNAPSHOT_NONE ? group->example : &snapshot->blocks.at[group->chain_end];
    uint32_t node =
        block && snapshot_block_has_heap(block) ? node_at(snapshot, block->address) : SNAPSHOT_NONE;
    if (node == SNAPSHOT_NONE) return NULL;
    const struct owner_entry *entry = view->owners->entries->pdata[view->owners->entry_of[node]];
    return entry->blocks ? entry : NULL;
}

/* Each link is [an owner row's index, a group's rank]. A group's first link is to the entry from
 * entry_of_group. Its other links are to the entries whose heaviest site is one of the group's
 * sites. */
static void add_links(GString *out, const struct owners_view *view, const GArray *rows,
                      const bool *in_file) {
    const struct analysis *analysis = view->analysis;
    g_autofree guint *row_of = g_new0(guint, view->owners->entries->len);
    g_autofree guint *rank_of = g_new0(guint, analysis->snapshot->sites.count + 1);
    for (guint i = 0; i < rows->len; i++) {
        const struct owner_entry *owner = g_array_index(rows, struct owner_row, i).owner;
        if (owner) row_of[owner->index] = i;
    }
    json_token(out, "links", "[");
    for (guint rank = 0; rank < analysis->ranked->len; rank++) {
        const struct owner_entry *entry =
            in_file[rank] ? entry_of_group(view, analysis->ranked->pdata[rank]) : NULL;
        if (!entry || !row_of[entry->index]) continue;
        json_token(out, NULL, "[");
        g_string_append_printf(out, "%u,%u]", row_of[entry->index], rank + 1);
    }
    for (guint i = analysis->by_stack->len; i--;) {
        const struct group *stack = analysis->by_stack->pdata[i];
        if (stack->row && in_file[stack->row->rank] && stack->site != SNAPSHOT_NONE)
            rank_of[stack->site] = stack->row->rank + 1;
    }
    for (guint i = 0; i < rows->len; i++) {
        const struct owner_entry *owner = g_array_index(rows, struct owner_row, i).owner;
        if (!owner || !rank_of[site_slot(analysis->snapshot, owner->site)]) continue;
        json_token(out, NULL, "[");
        g_string_append_printf(out, "%u,%u]", i, rank_of[owner->site]);
    }
    g_string_append_c(out, ']');
}

void json_add_owners(GString *out, const struct owners_view *view, const struct layout *layout,
                     const bool *in_file) {
    const GPtrArray *groups = view->analysis->ranked;
    g_autofree bool *chosen =
        owners_choose(view, layout_count(layout, view->ranked, ENTRIES_ON_A_PAGE));
    for (guint rank = 0; rank < groups->len; rank++) {
        const struct owner_entry *entry =
            in_file[rank] ? entry_of_group(view, groups->pdata[rank]) : NULL;
        for (; entry; entry = entry->parent) chosen[entry->index] = true;
    }
    g_autoptr(GArray) rows = owners_rows(view, chosen);
    add_document(out, "owners", view, rows);
    add_links(out, view, rows, in_file);
    g_string_append_c(out, '}');
}
