#include "graph/typing/layouts.h"

#include "binary/type_index.h"

_Static_assert(sizeof(struct layout) == 2 * sizeof(void *) + 24, "it has no hidden padding");

static guint hash_layout(const void *pointer) {
    const struct layout *layout = pointer;
    uint64_t hash = hash_together((uintptr_t)layout->type, (uintptr_t)layout->container);
    hash = hash_together(hash, (uint64_t)layout->start << 32 | layout->end);
    return (guint)hash_together(hash, (uint64_t)layout->head << 32 | layout->tail);
}

static gboolean layouts_are_equal(const void *a, const void *b) {
    return !memcmp(a, b, sizeof(struct layout));
}

void layouts_start(struct layouts *layouts, const struct sites *sites,
                   const struct snapshot *snapshot) {
    *layouts = (struct layouts){snapshot,
                                types_new(sites),
                                snapshot->process->pointer_size,
                                g_ptr_array_new_with_free_func(g_free),
                                g_hash_table_new(hash_layout, layouts_are_equal),
                                g_new0(struct type *, snapshot->first_words.count)};
    g_ptr_array_add(layouts->all, NULL);
    for (size_t i = 0; i < snapshot->first_words.count; i++)
        layouts->classes[i] =
            types_of_vtable(layouts->types, sites_address(sites, snapshot->first_words.at[i]));
}

void layouts_clear(struct layouts *layouts) {
    g_hash_table_unref(layouts->numbers);
    g_ptr_array_unref(layouts->all);
    g_free((void *)layouts->classes);
    types_free(layouts->types);
}

uint32_t layout_number(struct layouts *layouts, const struct layout *layout) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(layouts->numbers, layout));
    if (number) return number;
    struct layout *copy = g_memdup2(layout, sizeof *layout);
    g_hash_table_insert(layouts->numbers, copy, GUINT_TO_POINTER(layouts->all->len));
    g_ptr_array_add(layouts->all, copy);
    return layouts->all->len - 1;
}

struct type *node_class(const struct layouts *layouts, uint32_t node, uint64_t offset) {
    uint32_t word = layouts->snapshot->nodes.at[node].first_word;
    return word != SNAPSHOT_NONE && layouts->snapshot->first_words.at[word].within == offset
               ? layouts->classes[word]
               : NULL;
}

/* The smallest request that may have made a node. Size classes are 16 bytes apart up to 256, and
 * then at most 1/5 of their size apart. A block above the largest class is rounded up to whole
 * granules, for which 16 KB is a safe upper bound. */
static uint64_t least_request(const struct snapshot_node *node) {
    enum { STEP = 16, LAST_STEP = 256, LARGEST_CLASS = 33 << 10, GRANULE = 16 << 10 };
    if (!(node->traits & SNAPSHOT_NODE_ROUNDED)) return node->size;
    uint64_t slack = node->size <= LAST_STEP ? STEP : (node->size + STEP - 1) / STEP * STEP / 5;
    if (node->size > LARGEST_CLASS) slack = MAX(slack, GRANULE);
    return node->size - MIN(slack, node->size) + 1;
}

bool node_fits(const struct snapshot_node *node, uint64_t bytes) {
    return bytes <= node->size && bytes >= least_request(node);
}

uint64_t layout_objects(const struct layout *layout, const struct snapshot_node *node) {
    if (layout->role == ROLE_STORAGE) return (layout->end - layout->start) / layout->type->size;
    if (layout->role != ROLE_ARRAY || node_fits(node, layout->start + layout->type->size)) return 1;
    return (node->size - layout->start) / layout->type->size;
}

static struct place in_object(struct type *type, uint64_t offset) {
    if (offset >= type->size) return (struct place){.zone = ZONE_UNUSED};
    return (struct place){ZONE_OBJECT, {.type = type, .offset = offset}};
}

static struct place in_single(struct type *type, const struct snapshot_node *node,
                              uint64_t offset) {
    if (!type->size) return (struct place){.zone = ZONE_UNKNOWN};
    if (offset < type->size || !type->is_flexible) return in_object(type, offset);
    return (struct place){offset < least_request(node) ? ZONE_OBJECT : ZONE_TAIL,
                          {.type = type, .offset = offset}};
}

static struct place in_array(const struct layout *layout, const struct snapshot_node *node,
                             uint64_t offset) {
    if (offset < layout->start) return (struct place){.zone = ZONE_UNUSED};
    uint64_t within = (offset - layout->start) % layout->type->size, element = offset - within;
    if (element + layout->type->size > node->size) return (struct place){.zone = ZONE_UNUSED};
    bool is_sure = element == layout->start || element < least_request(node);
    return (struct place){is_sure ? ZONE_OBJECT : ZONE_TAIL, {layout->type, within, NULL, true}};
}

/* With only weak pointers left, the object has been destroyed and its pointers dangle. */
static struct place in_control(const struct layout *layout, uint64_t offset) {
    const struct container *control = layout->container;
    if (layout->witness == BY_WEAK_POINTER || !layout->type->size)
        return (struct place){.zone = ZONE_UNKNOWN};
    if (control->element && offset >= control->element_at)
        return in_object(control->element, offset - control->element_at);
    return in_object(layout->type, offset);
}

struct place place_in_node(const struct layout *layout, const struct snapshot_node *node,
                           uint64_t offset) {
    bool is_in_use = offset >= layout->start && offset < layout->end;
    switch ((enum role)layout->role) {
    case ROLE_OBJECT:
        return in_single(layout->type, node, offset);
    case ROLE_ARRAY:
        return in_array(layout, node, offset);
    case ROLE_STORAGE:
        if (!is_in_use) return (struct place){.zone = ZONE_UNUSED};
        return (struct place){ZONE_OBJECT, {layout->type, offset % layout->type->size, NULL, true}};
    case ROLE_NODE:
        if (offset < layout->container->element_at) return (struct place){.zone = ZONE_LINKS};
        return in_object(layout->type, offset - layout->container->element_at);
    case ROLE_BUCKETS:
        return (struct place){.zone = ZONE_LINKS};
    case ROLE_DEQUE_MAP:
        return (struct place){.zone = is_in_use ? ZONE_LINKS : ZONE_UNUSED};
    default:
        return in_control(layout, offset);
    }
}

/* Moves the cursor inwards until it reaches a scalar, padding, an opaque type or a container.
 * Returns the container, or NULL for the others. */
static const struct container *descend(const struct layouts *layouts, struct cursor *cursor) {
    do {
        const struct container *container =
            cursor->type ? container_of(layouts->types, cursor->type) : NULL;
        if (container && container->kind != CONTAINER_CONTROL) return container;
    } while (cursor_enter(cursor));
    return NULL;
}

static bool is_no_pointer(struct cursor leaf) {
    return !leaf.type || leaf.type->kind == TYPE_FLOAT;
}

struct word word_at_cursor(const struct layouts *layouts, struct cursor cursor) {
    struct word word = {.cursor = cursor};
    const struct cursor *first = &word.cursor;
    word.container = descend(layouts, &word.cursor);
    if (word.container) {
        word.kind = WORD_OF_CONTAINER;
    } else if (is_no_pointer(*first)) {
        word.kind = WORD_NO_POINTER;
    } else if (first->type->kind == TYPE_POINTER && !first->offset) {
        word.kind = WORD_POINTER;
    } else if (first->type->kind == TYPE_INTEGER && first->type->size < layouts->word &&
               !first->is_element) {
        cursor.offset += layouts->word - 1;
        descend(layouts, &cursor);
        word.kind = is_no_pointer(cursor) ? WORD_NO_POINTER : WORD_NARROW;
    }
    return word;
}

/* C lets a program read an integer with either sign, and any pointer as a void pointer. A class
 * that one module only declares is the same as its definition elsewhere. */
static bool are_alike(const struct type *a, const struct type *b) {
    if (a == b) return true;
    if (a->kind == TYPE_POINTER && b->kind == TYPE_POINTER) return !a->element || !b->element;
    if (!a->size || !b->size) return a->full_name == b->full_name;
    return a->kind == TYPE_INTEGER && b->kind == TYPE_INTEGER && a->size == b->size;
}

static bool has_base_at(struct cursor cursor, const struct type *type) {
    const GArray *bases = cursor.type->bases;
    for (guint i = 0; bases && i < bases->len; i++) {
        const struct field *base = &g_array_index(bases, struct field, i);
        if (base->offset == cursor.offset && are_alike(base->type, type)) return true;
    }
    return false;
}

static bool is_storage(const struct type *type) {
    return type->kind == TYPE_ARRAY && type->element->kind == TYPE_INTEGER &&
           type->element->size == 1;
}

bool cursor_may_have(struct cursor cursor, const struct type *type) {
    do {
        if (!cursor.offset && are_alike(cursor.type, type)) return true;
        if (has_base_at(cursor, type) || is_storage(cursor.type)) return true;
    } while (cursor_enter(&cursor));
    /* An empty member has no field of its own, so its place looks like padding or like a part of
     * another member. */
    bool is_empty = type->kind == TYPE_RECORD && !type->fields->len;
    return is_empty ||
           (cursor.type && (cursor.type->kind == TYPE_OPAQUE || cursor.type->kind == TYPE_RECORD));
}
