#include "report/formats/json.h"

#include "common/progress.h"
#include "report/formats/json_writer.h"
#include "symbols/own_frame.h"

struct document {
    const struct analysis *analysis;
    GString *text;             /* not written yet */
    GHashTable *frame_numbers; /* 1 + the index of each frame in `frames` */
    GPtrArray *frames;
    GPtrArray *stack; /* scratch */
};

static void add_link(GString *out, const struct link *link) {
    json_token(out, NULL, "{");
    json_add_origin(out, link->origin);
    json_text(out, "class", link->class_name);
    json_text(out, "field", link->field);
    json_unsigned(out, "blocks", link->blocks);
    json_bool(out, "untracked", link->untracked);
    if (link->offset == SNAPSHOT_NONE)
        json_token(out, "offset", "null");
    else
        json_unsigned(out, "offset", link->offset);
    g_string_append_c(out, '}');
}

static void add_chain(GString *out, const struct chain *chain) {
    json_text(out, "root", chain->root);
    json_text(out, "root_kind", chain->root_kind);
    json_text(out, "root_field", chain->root_field);
    json_unsigned(out, "root_offset", chain->root_offset);
    json_unsigned(out, "left_out", chain->left_out);
    json_token(out, "chain", "[");
    for (size_t i = 0; i < chain->count; i++) add_link(out, &chain->links[i]);
    g_string_append_c(out, ']');
}

static void add_holders(GString *out, const struct analysis *analysis, const struct group *group) {
    struct chain chain;
    if (!group_chain(analysis, group, &chain)) {
        json_token(out, "holders", "null");
        return;
    }
    json_token(out, "holders", "{");
    add_chain(out, &chain);
    json_unsigned(out, "other_kinds", group_other_count(group));
    json_token(out, "others", "[");
    for (guint i = 0; i < MIN(group_other_count(group), OTHERS_LISTED); i++) {
        json_token(out, NULL, "{");
        json_unsigned(out, "pointers", group_other_chain(analysis, group, i, &chain));
        add_chain(out, &chain);
        g_string_append_c(out, '}');
    }
    g_string_append(out, "]}");
}

static void add_history(GString *out, const char *key, const struct analysis *analysis,
                        const struct group *group) {
    json_token(out, key, "[");
    for (guint i = 0; i < analysis->snapshots->len; i++)
        json_unsigned(out, NULL, group->history[i].bytes);
    g_string_append_c(out, ']');
}

static void add_amounts(GString *out, const struct analysis *analysis, const struct group *group) {
    json_text(out, "trend", trend_name(group));
    json_text(out, "verdict", verdict_name(group));
    json_unsigned(out, "bytes", group->live.bytes);
    json_unsigned(out, "bytes_error", margin_of_error(group->live.variance));
    json_unsigned(out, "blocks_error", margin_of_error(group->live.blocks_variance));
    json_unsigned(out, "blocks", group->live.blocks);
    json_signed(out, "bytes_per_cycle", group_growth_per_cycle(analysis, group));
    json_unsigned(out, "lost_bytes", group->lost.bytes);
    json_unsigned(out, "lost_blocks", group->lost.blocks);
    add_history(out, "history", analysis, group);
}

static void add_heaps(GString *out, const struct group *group) {
    json_token(out, "heaps", "[");
    for (guint i = 0; group->heaps && i < group->heaps->len; i++) {
        const struct heap_share *share = group->heaps->pdata[i];
        json_token(out, NULL, "{");
        json_text(out, "name", share->name);
        json_unsigned(out, "bytes", share->live.bytes);
        json_unsigned(out, "bytes_error", margin_of_error(share->live.variance));
        json_unsigned(out, "blocks", share->live.blocks);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void add_description(GString *out, const struct analysis *analysis,
                            const struct group *group) {
    json_bool(out, "resized", group->key.resized);
    json_text(out, "tag", group->key.tag);
    if (analysis->snapshot->heaps.count) add_heaps(out, group);
    json_text(out, "class", group->class_name);
    json_unsigned(out, "class_offset", group_class_offset(analysis, group));
    json_text(out, "memory", memory_name(group->key.memory));
    json_text(out, "kind", group_kind(group));
    json_text(out, "made_by", group_maker(group));
    json_text(out, "mapped_by", group->key.memory == MEMORY_MAPPED ? group_maker(group) : NULL);
    if (group->script_caller) {
        json_token(out, "script_caller", "{");
        json_add_origin(out, origin_at(group->script_caller));
        g_string_append_c(out, '}');
    } else {
        json_token(out, "script_caller", "null");
    }
    json_bool(out, "library_own", group_is_apart(analysis, group));
    json_token(out, "previews", "[");
    for (size_t i = 0; i < GROUP_PREVIEWS && group->previews[i]; i++)
        json_text(out, NULL, snapshot_text(analysis->snapshot, group->previews[i]->text));
    g_string_append_c(out, ']');
}

static void add_folding(GString *out, const struct analysis *analysis, const struct group *group) {
    const struct group *whole = group_whole(group);
    json_unsigned(out, "total_bytes", whole->live.bytes);
    json_unsigned(out, "total_bytes_error", margin_of_error(whole->live.variance));
    json_unsigned(out, "total_blocks_error", margin_of_error(whole->live.blocks_variance));
    json_unsigned(out, "total_blocks", whole->live.blocks);
    json_signed(out, "total_bytes_per_cycle", group_growth_per_cycle(analysis, whole));
    json_unsigned(out, "total_bytes_per_cycle_error",
                  margin_of_error(group_variance_per_cycle(analysis, whole)));
    json_unsigned(out, "total_lost_bytes", whole->lost.bytes);
    json_unsigned(out, "total_lost_bytes_error", margin_of_error(whole->lost.variance));
    json_unsigned(out, "total_lost_blocks", whole->lost.blocks);
    add_history(out, "total_history", analysis, whole);
    if (group->folded_into)
        json_unsigned(out, "folded_into", group->folded_into->rank + 1);
    else
        json_token(out, "folded_into", "null");
    json_token(out, "parts", "[");
    for (guint i = 0; group->parts && i < group->parts->len; i++) {
        const struct group *part = group->parts->pdata[i];
        json_token(out, NULL, "{");
        json_unsigned(out, "rank", part->rank + 1);
        json_add_origin(out, part->origin);
        json_text(out, "class", part->class_name);
        json_unsigned(out, "bytes", part->live.bytes);
        json_unsigned(out, "lost_bytes", part->lost.bytes);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static guint frame_number(struct document *document, void *frame) {
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(document->frame_numbers, frame));
    if (known) return known - 1;
    g_ptr_array_add(document->frames, frame);
    g_hash_table_insert(document->frame_numbers, frame, GUINT_TO_POINTER(document->frames->len));
    return document->frames->len - 1;
}

static void add_stack(struct document *document, const struct group *group) {
    GString *out = document->text;
    json_unsigned(out, "stacks", group->stacks);
    json_bool(out, "stack_cut", group_stack_is_cut(document->analysis, group));
    json_unsigned(out, "own_frame", group_frames(group, document->stack));
    json_token(out, "stack", "[");
    for (guint i = 0; i < document->stack->len; i++)
        json_unsigned(out, NULL, frame_number(document, document->stack->pdata[i]));
    g_string_append_c(out, ']');
}

static void add_group(struct document *document, guint rank) {
    const struct group *group = document->analysis->ranked->pdata[rank];
    GString *out = document->text;
    const struct frame *frame = group->origin.frame;
    json_token(out, NULL, "\n{");
    json_unsigned(out, "rank", rank + 1);
    g_autofree char *id = group_id(group);
    json_text(out, "id", id);
    if (id)
        json_unsigned(out, "number", group->example->number);
    else
        json_token(out, "number", "null");
    json_add_origin(out, group->origin);
    json_text(out, "module", frame ? frame->address.module->name : NULL);
    add_amounts(out, document->analysis, group);
    add_description(out, document->analysis, group);
    add_folding(out, document->analysis, group);
    add_holders(out, document->analysis, group);
    add_stack(document, group);
    g_string_append_c(out, '}');
}

static void add_frame(GString *out, const struct analysis *analysis, const struct frame *frame) {
    const struct module *module = frame->address.module;
    json_token(out, NULL, "\n{");
    json_text(out, "function", frame->function);
    json_text(out, "short_function", frame->short_function);
    json_text(out, "file", frame->file);
    json_unsigned(out, "line", frame->line);
    json_text(out, "module", module ? module->name : NULL);
    json_unsigned(out, "offset", frame->address.offset);
    json_bool(out, "inlined", frame->inlined_in);
    json_bool(out, "game", frame_is_game_code(analysis->symbols, frame));
    g_string_append_c(out, '}');
}

/* Writes out all of `text` but its last character. The JSON writer needs that character to tell
 * whether a comma is due. */
static void flush(GString *text, FILE *out) {
    fwrite(text->str, 1, text->len - 1, out);
    g_string_erase(text, 0, (gssize)text->len - 1);
}

void write_json_document(const struct analysis *analysis, const GArray *ranks, const char *members,
                         FILE *out) {
    g_autoptr(GString) text = g_string_new("{\"format\":\"sumac-report\",\"version\":1");
    g_autoptr(GHashTable) frame_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    struct document document = {analysis, text, frame_numbers, frames, stack};

    json_add_summary(text, analysis);
    g_string_append(text, members);
    json_token(text, "groups", "[");
    for (guint i = 0; i < ranks->len && !ferror(out); i++) {
        progress_show("writing the report", i, ranks->len);
        add_group(&document, g_array_index(ranks, guint, i));
        flush(text, out);
    }
    g_string_append_c(text, ']');
    json_token(text, "frames", "[");
    for (guint i = 0; i < frames->len; i++) {
        add_frame(text, analysis, frames->pdata[i]);
        flush(text, out);
    }
    g_string_append_c(text, ']');
    json_add_modules(text, analysis);
    fprintf(out, "%s}\n", text->str);
}

GArray *json_first_ranks(guint count) {
    GArray *ranks = g_array_sized_new(false, false, sizeof(guint), count);
    for (guint rank = 0; rank < count; rank++) g_array_append_val(ranks, rank);
    return ranks;
}

void write_json(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    g_autoptr(GString) members = g_string_new(NULL);
    json_add_pages(members, analysis->snapshot, 0);
    g_autoptr(GArray) ranks = json_first_ranks(layout_count(layout, analysis->ranked, G_MAXUINT));
    write_json_document(analysis, ranks, members->str, out);
}
