#include "graph/typing.h"

#include "binary/names.h"
#include "binary/type_index.h"
#include "graph/typing/inference.h"
#include "graph/typing/shapes.h"
#include "symbols/lookup.h"

/* One step in building a name: three texts to concatenate. */
struct step {
    const char *before, *between, *after;
};

struct typing {
    struct reading reading;
    struct snapshot *view; /* from headers_view_past; NULL if blocks have no headers */
    const char **names;    /* by the number of a layout */
    GHashTable *joined;    /* by struct step: its concatenation, interned */
};

static guint hash_step(const void *pointer) {
    const struct step *step = pointer;
    return (guint)hash_together(hash_together(0, (uintptr_t)step->before), (uintptr_t)step->after);
}

static gboolean steps_are_equal(const void *a, const void *b) {
    return !memcmp(a, b, sizeof(struct step));
}

/* Returns the interned concatenation. The cache's key is the three pointers, so the texts must
 * outlive `typing`. */
static const char *join(const struct typing *typing, struct step step) {
    const char *text = g_hash_table_lookup(typing->joined, &step);
    if (text) return text;
    g_autofree char *new = g_strconcat(step.before, step.between, step.after, NULL);
    text = g_intern_string(new);
    g_hash_table_insert(typing->joined, g_memdup2(&step, sizeof step), (void *)text);
    return text;
}

static bool is_class(const struct type *type) {
    return type->kind == TYPE_RECORD || type->kind == TYPE_OPAQUE;
}

static bool is_games_class(const struct type *type) {
    return type && !type->is_standard && is_class(type);
}

static const char *control_name(const struct layout *layout) {
    if (layout->container->element) return layout->container->element->name;
    g_autofree char *object = name_made_shared(layout->type->full_name);
    g_autofree char *name = object ? name_of_type(object) : NULL;
    return g_intern_string(name ?: "std::shared_ptr control block");
}

/* A container's block that has the game's objects in it is not plumbing, and is named after
 * them. */
static bool is_plumbing(const struct layout *layout) {
    switch ((enum role)layout->role) {
    case ROLE_OBJECT:
    case ROLE_ARRAY:
        return layout->type->kind == TYPE_POINTER;
    case ROLE_STORAGE:
        return !is_games_class(layout->type) || layout->start == layout->end;
    case ROLE_NODE:
        return !is_games_class(layout->container->value);
    case ROLE_CONTROL:
        return !g_str_has_prefix(layout->type->full_name, "std::_Sp_counted_ptr_inplace<");
    default:
        return true;
    }
}

static const char *layout_name(const struct layout *layout) {
    if (!layout->container) return layout->type->name;
    if (layout->role == ROLE_CONTROL) return control_name(layout);
    if (!is_plumbing(layout)) return layout->container->value->name;
    if (layout->role == ROLE_STORAGE || layout->role == ROLE_NODE)
        return layout->container->block_name;
    return g_intern_string(layout->role == ROLE_BUCKETS ? "hash table buckets" : "std::deque map");
}

static void find_program(struct reading *reading) {
    for (size_t i = 0; i < reading->sites->snapshot->modules.count; i++)
        if (reading->sites->modules[i]->is_program) reading->program = reading->sites->modules[i];
    if (!reading->program) return;
    reading->has_tls = module_tls_offset(reading->program, &reading->tls_offset);
}

struct typing *typing_new(const struct sites *sites) {
    const struct snapshot *snapshot = sites->snapshot;
    struct typing *typing = g_new0(struct typing, 1);
    struct reading *reading = &typing->reading;
    *reading = (struct reading){.sites = sites,
                                .is_end = g_new0(bool, snapshot->edges.count),
                                .taken = g_new0(uint32_t, snapshot->nodes.count)};
    find_program(reading);
    mark_end_pointers(snapshot, reading->is_end);
    typing->view = headers_view_past(snapshot, reading->is_end);
    layouts_start(&reading->layouts, sites, typing->view ?: snapshot);
    infer_layouts(reading);

    typing->joined = g_hash_table_new_full(hash_step, steps_are_equal, g_free, NULL);
    typing->names = g_new0(const char *, reading->layouts.all->len);
    for (uint32_t i = 1; i < reading->layouts.all->len; i++)
        typing->names[i] = layout_name(layout_at(&reading->layouts, i));
    return typing;
}

void typing_free(struct typing *typing) {
    layouts_clear(&typing->reading.layouts);
    headers_free_view(typing->view);
    g_free(typing->reading.is_end);
    g_free(typing->reading.taken);
    g_free((void *)typing->names);
    g_hash_table_unref(typing->joined);
    g_free(typing);
}

/* True if a block that looks like an array may be a single struct followed by other bytes. Once the
 * size is rounded up, only pointers in the later elements tell the two apart. */
static bool may_be_one(const struct layouts *layouts, const struct layout *layout, uint32_t node) {
    const struct snapshot *snapshot = layouts->snapshot;
    if (layout->role != ROLE_ARRAY || layout->is_exact || layout->start ||
        !(snapshot->nodes.at[node].traits & SNAPSHOT_NODE_ROUNDED))
        return false;
    uint32_t end = snapshot_first_edge(snapshot, node + 1);
    return end == snapshot_first_edge(snapshot, node) ||
           snapshot->edges.at[end - 1].offset < layout->type->size;
}

struct node_type typing_node(const struct typing *typing, uint32_t node) {
    const struct layouts *layouts = &typing->reading.layouts;
    uint32_t number = typing->reading.taken[node];
    if (!number) return (struct node_type){.objects = 1};
    const struct layout *layout = layout_at(layouts, number);
    const struct snapshot_node *record = &layouts->snapshot->nodes.at[node];
    struct node_type type = {typing->names[number], 1, is_plumbing(layout), false};
    if (layout->role == ROLE_ARRAY && !is_class(layout->type) && layout->type->kind != TYPE_ARRAY) {
        if (record->size >= 2 * layout->type->size)
            type.name = join(typing, (struct step){type.name, "", "[]"});
    } else if (!type.is_plumbing && !may_be_one(layouts, layout, node)) {
        type.objects = layout_objects(layout, record);
        type.is_at_most =
            layout->role == ROLE_ARRAY && type.objects > 1 &&
            node_fits(record, layout->start + (type.objects - 1) * layout->type->size);
    }
    return type;
}

/* Names the members on the way down to a word, as in "World.slots[].mesh". The path starts with the
 * class that declares the first of the game's own members, or with `variable` if that class has no
 * name. An array's index, or a private member of the standard library, is written as "[]". */
static const char *path_to(const struct typing *typing, struct cursor cursor,
                           const char *variable) {
    const char *path = NULL;
    bool has_skipped = false;
    while (!container_of(typing->reading.layouts.types, cursor.type) && cursor_enter(&cursor)) {
        const struct field *field = cursor.field;
        if (!cursor.is_element && !field->name) continue;
        if (cursor.is_element || (field->owner->is_standard && (!path || *field->name == '_'))) {
            has_skipped = path;
            continue;
        }
        if (!path)
            path = variable && g_str_has_prefix(field->owner->name, "unnamed ")
                       ? variable
                       : field->owner->name;
        path = join(typing, (struct step){path, has_skipped ? "[]." : ".", field->name});
        has_skipped = false;
    }
    return cursor.type ? path : NULL;
}

const char *typing_field(const struct typing *typing, uint32_t holder, uint32_t edge) {
    const struct reading *reading = &typing->reading;
    const struct snapshot *snapshot = reading->sites->snapshot;
    struct place place = edge_place(reading, holder, edge);
    if (!place.cursor.type) return NULL;
    /* The tail of a block may be only rounding. It is taken for an element only if the pointer
     * there leads to a block of the declared type. */
    if (place.zone == ZONE_TAIL) {
        struct word word = word_at_cursor(&reading->layouts, place.cursor);
        const struct layout *target =
            layout_at(&reading->layouts, reading->taken[snapshot->edges.at[edge].target]);
        if (word.kind != WORD_POINTER || !target || target->type != word.cursor.type->element)
            return NULL;
    }
    return path_to(typing, place.cursor,
                   holder < snapshot->nodes.count ? NULL
                                                  : typing_variable(typing, holder, edge).name);
}

bool typing_is_doubtful(const struct typing *typing, uint32_t holder, uint32_t edge) {
    return edge_is_doubtful(&typing->reading, holder, edge);
}

struct variable typing_variable(const struct typing *typing, uint32_t holder, uint32_t edge) {
    struct rooted rooted = edge_variable(&typing->reading, holder, edge);
    if (!rooted.symbol) return (struct variable){0};
    const struct type *type = rooted.cursor.type;
    return (struct variable){symbols_short_name(typing->reading.sites->symbols, rooted.symbol),
                             type && strcmp(type->name, "void") != 0 ? type->name : NULL,
                             rooted.symbol->range.start};
}
