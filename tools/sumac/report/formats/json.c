/* Groups and frames are nearly all of a document. They are written straight out, since building
 * them as jansson's objects would take longer than the whole analysis. */
#include "report/formats/json.h"

#include "common/common.h"

struct document {
    const struct analysis *analysis;
    GString *text;             /* not written yet */
    GHashTable *frame_numbers; /* 1 + the index of each frame in `frames` */
    GPtrArray *frames;
    GPtrArray *stack; /* scratch */
};

json_t *json_text(const char *text) {
    if (!text) return json_null();
    json_t *value = json_string(text);
    if (value) return value;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static int add_escaped(const char *data, size_t size, void *out) {
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '<')
            g_string_append(out, "\\u003c");
        else if (data[i] == '\x7f')
            g_string_append(out, "\\u007f");
        else
            g_string_append_c(out, data[i]);
    }
    return 0;
}

/* Starts a member or, if `key` is NULL, an element. */
static void add_key(GString *out, const char *key) {
    char last = out->str[out->len - 1];
    if (last != '{' && last != '[') g_string_append_c(out, ',');
    if (!key) return;
    g_string_append_c(out, '"');
    g_string_append(out, key);
    g_string_append_len(out, "\":", 2);
}

/* A bracket, or a word such as null. */
static void add_token(GString *out, const char *key, const char *token) {
    add_key(out, key);
    g_string_append(out, token);
}

/* Consumes the value. Only printable ASCII is written, and no "<", so that no name can end a script
 * element or steer a terminal. */
static void add_value(GString *out, const char *key, json_t *value) {
    add_key(out, key);
    json_dump_callback(value, add_escaped, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
}

static bool needs_no_escapes(const char *text) {
    while (g_ascii_isprint(*text) && *text != '"' && *text != '\\' && *text != '<') text++;
    return !*text;
}

static void add_text(GString *out, const char *key, const char *text) {
    if (!text || !needs_no_escapes(text)) {
        add_value(out, key, json_text(text));
        return;
    }
    add_token(out, key, "\"");
    g_string_append(out, text);
    g_string_append_c(out, '"');
}

static void add_truth(GString *out, const char *key, bool truth) {
    add_token(out, key, truth ? "true" : "false");
}

static void add_count(GString *out, const char *key, uint64_t count) {
    char digits[20], *end = digits + sizeof digits, *first = end;
    do *--first = (char)('0' + count % 10);
    while (count /= 10);
    add_key(out, key);
    g_string_append_len(out, first, end - first);
}

static void add_members(GString *out, json_t *object) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        add_value(out, json_object_iter_key(at), json_incref(json_object_iter_value(at)));
    json_decref(object);
}

static void add_origin(GString *out, struct origin origin) {
    g_autoptr(GString) file = g_string_new(NULL);
    origin_add_file(file, origin);
    add_text(out, "file", file->str);
    add_count(out, "line", origin.line);
    add_text(out, "function", origin.frame ? origin.frame->short_function : NULL);
}

static void add_link(GString *out, const struct link *link) {
    add_token(out, NULL, "{");
    add_origin(out, link->origin);
    add_text(out, "class", link->class_name);
    add_count(out, "blocks", link->blocks);
    if (link->offset == SNAPSHOT_NONE)
        add_token(out, "offset", "null");
    else
        add_count(out, "offset", link->offset);
    g_string_append_c(out, '}');
}

static void add_holders(GString *out, const struct analysis *analysis, const struct group *group) {
    struct chain chain;
    if (!group_chain(analysis, group, &chain)) {
        add_token(out, "holders", "null");
        return;
    }
    add_token(out, "holders", "{");
    add_text(out, "root", chain.root);
    add_text(out, "root_kind", chain.root_kind);
    add_count(out, "root_offset", chain.root_offset);
    add_count(out, "left_out", chain.left_out);
    add_token(out, "chain", "[");
    for (size_t i = 0; i < chain.count; i++) add_link(out, &chain.links[i]);
    g_string_append(out, "]}");
}

static void add_amounts(GString *out, const struct analysis *analysis, const struct group *group) {
    add_text(out, "trend", trend_name(group->trend));
    add_text(out, "verdict", verdict_name(group));
    add_count(out, "bytes", group->live.bytes);
    add_count(out, "blocks", group->live.blocks);
    add_value(out, "bytes_per_cycle", json_integer(group_growth_per_cycle(analysis, group)));
    add_count(out, "lost_bytes", group->lost.bytes);
    add_count(out, "lost_blocks", group->lost.blocks);
    add_token(out, "history", "[");
    for (guint i = 0; i < analysis->snapshots->len; i++)
        add_count(out, NULL, group->history[i].bytes);
    g_string_append_c(out, ']');
}

static void add_nature(GString *out, const struct analysis *analysis, const struct group *group) {
    add_truth(out, "resized", group->key.resized);
    add_text(out, "tag", group->key.tag);
    add_text(out, "class", group_class(analysis, group));
    add_token(out, "previews", "[");
    for (size_t i = 0; i < GROUP_PREVIEWS && group->previews[i]; i++)
        add_text(out, NULL, snapshot_text(analysis->snapshot, group->previews[i]->text));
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
    add_count(out, "stacks", group->stacks);
    add_count(out, "own_frame", group_frames(document->analysis, group, document->stack));
    add_token(out, "stack", "[");
    for (guint i = 0; i < document->stack->len; i++)
        add_count(out, NULL, frame_number(document, document->stack->pdata[i]));
    g_string_append_c(out, ']');
}

static void add_group(struct document *document, const struct group *group) {
    GString *out = document->text;
    const struct frame *frame = group->origin.frame;
    add_token(out, NULL, "\n{");
    add_text(out, "id", group_id(group).text);
    add_count(out, "number", group->example->number);
    add_origin(out, group->origin);
    add_text(out, "module", frame ? module_info(frame->address.module)->name : NULL);
    add_amounts(out, document->analysis, group);
    add_nature(out, document->analysis, group);
    add_holders(out, document->analysis, group);
    add_stack(document, group);
    g_string_append_c(out, '}');
}

static void add_frame(GString *out, const struct analysis *analysis, const struct frame *frame) {
    const struct module *module = frame->address.module;
    add_token(out, NULL, "\n{");
    add_text(out, "function", frame->function);
    add_text(out, "short_function", frame->short_function);
    add_text(out, "file", frame->file);
    add_count(out, "line", frame->line);
    add_text(out, "module", module ? module_info(module)->name : NULL);
    add_count(out, "offset", frame->address.offset);
    add_truth(out, "inlined", frame->inlined_in);
    add_truth(out, "game", frame_is_the_games(analysis->symbols, frame));
    g_string_append_c(out, '}');
}

/* The last character stays, for add_key to look at. */
static void flush(GString *text, FILE *out) {
    fwrite(text->str, 1, text->len - 1, out);
    g_string_erase(text, 0, (gssize)text->len - 1);
}

void write_json_document(const struct analysis *analysis, guint groups, json_t *more, FILE *out) {
    g_autoptr(GString) text = g_string_new("{\"format\":\"sumac-report\",\"version\":1");
    g_autoptr(GHashTable) frame_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    struct document document = {analysis, text, frame_numbers, frames, stack};

    add_members(text, json_summary(analysis));
    add_members(text, more);
    add_token(text, "groups", "[");
    for (guint i = 0; i < groups && !ferror(out); i++) {
        progress_show("writing the report", i, groups);
        add_group(&document, analysis->ranked->pdata[i]);
        flush(text, out);
    }
    g_string_append_c(text, ']');
    add_token(text, "frames", "[");
    for (guint i = 0; i < frames->len; i++) {
        add_frame(text, analysis, frames->pdata[i]);
        flush(text, out);
    }
    g_string_append_c(text, ']');
    add_value(text, "modules", json_modules(analysis));
    fprintf(out, "%s}\n", text->str);
}

void write_json(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    write_json_document(analysis, layout_count(layout, analysis->ranked, G_MAXUINT),
                        json_pack("{so}", "pages", json_pages(analysis->snapshot, 0)), out);
}
