#include "report/formats/json.h"

#include "common/common.h"

struct document {
    const struct analysis *analysis;
    FILE *out;
    GString *buffer, *opening;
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

static int add_to_buffer(const char *data, size_t size, void *buffer) {
    g_string_append_len(buffer, data, (gssize)size);
    return 0;
}

/* Consumes the value. Only ASCII is written, and no "<", so that no name can end a script element
 * or steer a terminal. */
static void put_with(struct document *document, const char *before, json_t *value, size_t flags) {
    GString *buffer = g_string_assign(document->buffer, before);
    json_dump_callback(value, add_to_buffer, buffer,
                       flags | JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
    for (const char *rest = buffer->str; *rest;) {
        size_t plain = strcspn(rest, "<");
        fwrite(rest, 1, plain, document->out);
        if (rest[plain]) fputs("\\u003c", document->out);
        rest += plain + (rest[plain] != '\0');
    }
}

static void put(struct document *document, const char *before, json_t *value) {
    put_with(document, before, value, 0);
}

static void put_members(struct document *document, json_t *object) {
    for (void *member = json_object_iter(object); member;
         member = json_object_iter_next(object, member)) {
        put(document, ",\n", json_string(json_object_iter_key(member)));
        put(document, ":", json_incref(json_object_iter_value(member)));
    }
    json_decref(object);
}

static void set(json_t *object, const char *key, json_t *value) {
    json_object_set_new_nocheck(object, key, value);
}

static void set_origin(json_t *object, struct origin origin) {
    g_autoptr(GString) file = g_string_new(NULL);
    origin_add_file(file, origin);
    set(object, "file", json_text(file->str));
    set(object, "line", json_integer(origin.line));
    set(object, "function", json_text(origin.frame ? origin.frame->short_function : NULL));
}

static json_t *link_value(const struct link *link) {
    json_t *object = json_object();
    set_origin(object, link->origin);
    set(object, "class", json_text(link->class_name));
    set(object, "blocks", json_integer(link->blocks));
    set(object, "offset", link->offset == SNAPSHOT_NONE ? json_null() : json_integer(link->offset));
    return object;
}

static json_t *holders_value(const struct analysis *analysis, const struct group *group) {
    struct chain chain;
    if (!group_chain(analysis, group, &chain)) return json_null();
    json_t *links = json_array();
    for (size_t i = 0; i < chain.count; i++)
        json_array_append_new(links, link_value(&chain.links[i]));
    return json_pack("{so so so so so}", "root", json_text(chain.root), "root_kind",
                     json_text(chain.root_kind), "root_offset", json_count(chain.root_offset),
                     "chain", links, "left_out", json_integer(chain.left_out));
}

/* Appends the frame's place in the document's `frames`, several times faster than printf. */
static void add_frame_number(GString *text, struct document *document, void *frame) {
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(document->frame_numbers, frame));
    if (!number) {
        g_ptr_array_add(document->frames, frame);
        number = document->frames->len;
        g_hash_table_insert(document->frame_numbers, frame, GUINT_TO_POINTER(number));
    }
    number--;
    char digits[10], *end = digits + sizeof digits, *first = end;
    do *--first = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(text, first, end - first);
}

static void set_amounts(json_t *object, const struct analysis *analysis,
                        const struct group *group) {
    set(object, "trend", json_text(trend_name(group->trend)));
    set(object, "verdict", json_text(verdict_name(group)));
    set(object, "bytes", json_count(group->live.bytes));
    set(object, "blocks", json_count(group->live.blocks));
    set(object, "bytes_per_cycle", json_integer(group_growth_per_cycle(analysis, group)));
    set(object, "lost_bytes", json_count(group->lost.bytes));
    set(object, "lost_blocks", json_count(group->lost.blocks));
    json_t *history = json_array();
    for (guint i = 0; i < analysis->snapshots->len; i++)
        json_array_append_new(history, json_count(group->history[i].bytes));
    set(object, "history", history);
}

static json_t *group_value(const struct analysis *analysis, const struct group *group,
                           guint own_frame) {
    const struct frame *frame = group->origin.frame;
    json_t *object = json_object(), *previews = json_array();
    set(object, "id", json_string(group_id(group).text));
    set(object, "number", json_count(group->example->number));
    set_origin(object, group->origin);
    set(object, "module", json_text(frame ? module_info(frame->address.module)->name : NULL));
    set_amounts(object, analysis, group);
    set(object, "resized", json_boolean(group->key.resized));
    set(object, "stacks", json_integer(group->stacks));
    set(object, "tag", json_text(group->key.tag));
    set(object, "class", json_text(group_class(analysis, group)));
    for (size_t i = 0; i < GROUP_PREVIEWS && group->previews[i]; i++)
        json_array_append_new(
            previews, json_text(snapshot_text(analysis->snapshot, group->previews[i]->text)));
    set(object, "previews", previews);
    set(object, "holders", holders_value(analysis, group));
    set(object, "own_frame", json_integer(own_frame));
    return object;
}

static json_t *frame_value(const struct analysis *analysis, const struct frame *frame) {
    const struct module *module = frame->address.module;
    json_t *object = json_object();
    set(object, "function", json_text(frame->function));
    set(object, "short_function", json_text(frame->short_function));
    set(object, "file", json_text(frame->file));
    set(object, "line", json_integer(frame->line));
    set(object, "module", json_text(module ? module_info(module)->name : NULL));
    set(object, "offset", json_count(frame->address.offset));
    set(object, "inlined", json_boolean(frame->inlined_in));
    set(object, "game", json_boolean(frame_is_the_games(analysis->symbols, frame)));
    return object;
}

/* Stacks are most of a document, so they do not go through jansson. */
static void put_group(struct document *document, const char *before, const struct group *group) {
    guint own = group_frames(document->analysis, group, document->stack);
    GString *opening = g_string_assign(document->opening, before);
    g_string_append(opening, "{\"stack\":[");
    for (guint i = 0; i < document->stack->len; i++) {
        if (i) g_string_append_c(opening, ',');
        add_frame_number(opening, document, document->stack->pdata[i]);
    }
    g_string_append(opening, "],");
    put_with(document, opening->str, group_value(document->analysis, group, own), JSON_EMBED);
    putc('}', document->out);
}

void write_json_document(const struct analysis *analysis, guint groups, json_t *more, FILE *out) {
    g_autoptr(GString) buffer = g_string_new(NULL);
    g_autoptr(GHashTable) frame_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) opening = g_string_new(NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    struct document document = {analysis, out, buffer, opening, frame_numbers, frames, stack};

    fputs("{\"format\":\"sumac-report\",\"version\":1", out);
    put_members(&document, json_summary(analysis));
    if (more) put_members(&document, more);
    fputs(",\n\"groups\":[", out);
    for (guint i = 0; i < groups && !ferror(out); i++) {
        progress_show("writing the report", i, groups);
        put_group(&document, i ? ",\n" : "\n", analysis->ranked->pdata[i]);
    }
    fputs("],\n\"frames\":[", out);
    for (guint i = 0; i < frames->len; i++)
        put(&document, i ? ",\n" : "\n", frame_value(analysis, frames->pdata[i]));
    put(&document, "],\n\"modules\":", json_modules(analysis));
    fputs("}\n", out);
}

void write_json(const struct analysis *analysis, const struct layout *layout, FILE *out) {
    write_json_document(analysis, layout_count(layout, analysis->ranked, G_MAXUINT),
                        json_pack("{so}", "pages", json_pages(analysis->snapshot, 0)), out);
}
