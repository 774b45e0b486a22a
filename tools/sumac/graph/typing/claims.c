#include "graph/typing/claims.h"

#include <string.h>

struct rooted edge_variable(const struct reading *reading, uint32_t holder, uint32_t edge) {
    const struct snapshot *snapshot = reading->layouts.snapshot;
    const struct snapshot_region *region = &snapshot->regions.at[holder - snapshot->nodes.count];
    struct address address = sites_address(reading->sites, region->root.place);
    bool is_tls = region->root.kind == SNAPSHOT_ROOT_TLS;
    if (is_tls) {
        address.module = reading->has_tls && region->thread_pointer ? reading->program : NULL;
        address.offset -= region->thread_pointer + (uint64_t)reading->tls_offset;
    }
    uint32_t offset = snapshot->edges.at[edge].offset;
    if (!address.module || offset == SNAPSHOT_NONE ||
        (!is_tls && region->root.kind != SNAPSHOT_ROOT_GLOBAL))
        return (struct rooted){0};

    address.offset += offset;
    const struct symbol *symbol = module_variable_at(address.module, address.offset, is_tls);
    if (!symbol) return (struct rooted){0};
    return (struct rooted){
        symbol,
        {.type = types_of_variable(reading->layouts.types, address.module, symbol, is_tls),
         .offset = address.offset - symbol->range.start}};
}

struct place edge_place(const struct reading *reading, uint32_t holder, uint32_t edge) {
    const struct snapshot *snapshot = reading->layouts.snapshot;
    const struct snapshot_edge *record = &snapshot->edges.at[edge];
    if (holder >= snapshot->nodes.count) {
        struct cursor cursor = edge_variable(reading, holder, edge).cursor;
        return (struct place){cursor.type ? ZONE_OBJECT : ZONE_UNKNOWN, cursor};
    }
    if (!reading->taken[holder] || record->offset == SNAPSHOT_NONE)
        return (struct place){.zone = ZONE_UNKNOWN};
    return place_in_node(layout_at(&reading->layouts, reading->taken[holder]),
                         &snapshot->nodes.at[holder], record->offset);
}

/* One edge, while its claim is worked out. */
struct pointer {
    struct layouts *layouts;
    const struct snapshot_edge *edge, *holders_end;
    const struct snapshot_node *target;
};

/* Proposes a layout if the edge leads to the start of its target, and `fits`. */
static struct claim propose(struct pointer pointer, bool fits, struct layout layout) {
    if (!fits || pointer.edge->within) return (struct claim){0};
    return (struct claim){.layout = layout_number(pointer.layouts, &layout)};
}

static bool has_room_for_array(const struct snapshot_node *node, const struct type *type,
                               uint64_t start) {
    return node->size >= start + type->size &&
           node_fits(node, node->size - (node->size - start) % type->size);
}

/* Whether the edge may be the result of new[], which puts the count of elements before them. */
static bool follows_count(struct pointer pointer, const struct type *type) {
    const struct snapshot *snapshot = pointer.layouts->snapshot;
    uint32_t block = pointer.target->block;
    return type->has_destructor &&
           pointer.edge->within == MAX(pointer.layouts->word, type->alignment) &&
           (block == SNAPSHOT_NONE || snapshot->blocks.at[block].state == SNAPSHOT_UNTRACKED ||
            snapshot->blocks.at[block].kind == SNAPSHOT_NEW_ARRAY);
}

/* The claim of a pointer to objects. The caller sets the type and the witness in `layout`, and
 * ROLE_ARRAY if the pointer may lead to several objects. */
static struct claim claim_objects(struct pointer pointer, struct layout layout) {
    struct type *type = layout.type;
    if (!type || !type->size) return (struct claim){0};
    uint32_t within = pointer.edge->within;
    struct claim claim = {0, layout.witness == BY_TAIL ? NULL : type, within};
    const struct type *class = node_class(pointer.layouts, pointer.edge->target, within);
    if ((type->has_vtable || (type->has_unknown_base && class)) && class != type) return claim;

    /* A library's struct, such as FILE, is often the public start of a larger one. */
    if (type->is_flexible || type->kind == TYPE_OPAQUE || *type->name == '_')
        layout.role = ROLE_OBJECT;
    bool fits;
    if (layout.role == ROLE_ARRAY)
        fits = (!within || follows_count(pointer, type)) &&
               has_room_for_array(pointer.target, type, within);
    else if (type->is_flexible)
        fits = !within && type->size <= pointer.target->size;
    else
        fits = !within && node_fits(pointer.target, type->size);
    /* A pointer in a block's tail may be stale, and an array would fit almost any target. So the
     * target must have the size of exactly one object. */
    if (layout.witness == BY_TAIL) fits = fits && node_fits(pointer.target, within + type->size);
    layout.start = within;
    layout.is_exact |= type->has_vtable;
    if (fits) claim.layout = layout_number(pointer.layouts, &layout);
    return claim;
}

/* The target's vtable gives the class of a control block. `witness` records the kind of pointer
 * that leads to the block, which is the only sign of whether its object is still alive. */
static struct claim claim_control(struct layouts *layouts, uint32_t node, enum witness witness) {
    struct type *class = node_class(layouts, node, 0);
    const struct container *control = class ? container_of(layouts->types, class) : NULL;
    if (!control || control->kind != CONTAINER_CONTROL ||
        (class->size && !node_fits(&layouts->snapshot->nodes.at[node], class->size)))
        return (struct claim){0};
    struct layout layout = {class, control, .role = ROLE_CONTROL, .witness = witness};
    return (struct claim){.layout = layout_number(layouts, &layout)};
}

struct claim claim_of_vtable(struct reading *reading, uint32_t node) {
    struct layouts *layouts = &reading->layouts;
    struct type *class = node_class(layouts, node, 0);
    if (!class) return (struct claim){0};
    struct claim control = claim_control(layouts, node, BY_POINTER);
    if (control.layout) return control;
    struct layout layout = {class, .role = ROLE_OBJECT, .witness = BY_POINTER, .is_exact = true};
    const struct snapshot_node *record = &layouts->snapshot->nodes.at[node];
    bool fits = !class->size || node_fits(record, class->size) ||
                (class->is_flexible && class->size <= record->size);
    return (struct claim){fits ? layout_number(layouts, &layout) : 0, class, 0};
}

/* `pointer` is a container's PART_FIRST. Returns the edge of another part of that container, or
 * NULL. */
static const struct snapshot_edge *sibling(struct pointer pointer,
                                           const struct container *container, enum part part) {
    enum { MOST_WORDS = 16 };
    uint64_t offset = pointer.edge->offset + container->at[part] - container->at[PART_FIRST];
    for (const struct snapshot_edge *edge = pointer.edge;
         edge < pointer.holders_end && edge < pointer.edge + MOST_WORDS; edge++)
        if (edge->offset == offset && edge->within < SNAPSHOT_BY_DISTANCE) return edge;
    return NULL;
}

/* The offset in a vector's array that its end or its limit points to, or UINT64_MAX if that points
 * elsewhere. A pointer just past the block has no edge, or has an edge to the next block. */
static uint64_t bound_of(struct pointer pointer, const struct container *vector, enum part part) {
    const struct snapshot_edge *edge = sibling(pointer, vector, part);
    if (edge && edge->target == pointer.edge->target) return edge->within;
    bool is_past = !edge || (edge->target == pointer.edge->target + 1 && !edge->within);
    return is_past ? pointer.target->size : UINT64_MAX;
}

static struct claim claim_storage(struct pointer pointer, const struct container *container,
                                  bool fits, uint64_t start, uint64_t end) {
    uint64_t size = container->element->size;
    fits = fits && start <= end && end <= pointer.target->size && end < SNAPSHOT_NONE &&
           start % size == 0 && end % size == 0;
    return propose(pointer, fits,
                   (struct layout){container->element, container, (uint32_t)start, (uint32_t)end,
                                   .role = ROLE_STORAGE, .witness = BY_OWNER});
}

static struct claim claim_vector(struct pointer pointer, const struct container *vector) {
    uint64_t end = bound_of(pointer, vector, PART_END),
             limit = bound_of(pointer, vector, PART_LIMIT);
    bool fits =
        end <= limit && limit % vector->element->size == 0 && node_fits(pointer.target, limit);
    return claim_storage(pointer, vector, fits, 0, end);
}

static struct claim claim_deque_map(struct pointer pointer, const struct container *deque) {
    const struct snapshot_edge *first = sibling(pointer, deque, PART_BEGIN_CHUNK),
                               *last = sibling(pointer, deque, PART_END_CHUNK),
                               *head = sibling(pointer, deque, PART_BEGIN),
                               *tail = sibling(pointer, deque, PART_END);
    if (!first || !last || !head || !tail) return (struct claim){0};
    return propose(pointer,
                   first->target == pointer.edge->target && last->target == pointer.edge->target,
                   (struct layout){deque->element, deque, first->within,
                                   last->within + (uint32_t)pointer.layouts->word, head->within,
                                   tail->within, .role = ROLE_DEQUE_MAP, .witness = BY_OWNER});
}

static struct claim claim_chunk(struct pointer pointer, const struct layout *map) {
    enum { CHUNK = 512 }; /* in libstdc++'s ABI */
    uint64_t size = map->type->size, bytes = MAX(CHUNK / size, 1) * size;
    uint32_t offset = pointer.edge->offset;
    return claim_storage(pointer, map->container, node_fits(pointer.target, bytes),
                         offset == map->start ? map->head : 0,
                         offset + pointer.layouts->word == map->end ? map->tail : bytes);
}

/* A hash table's node may end with the hash. */
static struct claim claim_node(struct pointer pointer, const struct container *container) {
    uint64_t word = pointer.layouts->word, alignment = MAX(word, container->element->alignment);
    uint64_t end = container->element_at + container->element->size;
    uint64_t size = (end + alignment - 1) / alignment * alignment;
    bool fits = node_fits(pointer.target, size) || (container->kind == CONTAINER_HASH_TABLE &&
                                                    node_fits(pointer.target, size + alignment));
    return propose(
        pointer, fits,
        (struct layout){container->element, container, .role = ROLE_NODE, .witness = BY_OWNER});
}

/* Whether the node starts with a std::list. A list's last node links back to the list itself, and
 * such a link must not be taken for one to another list node. */
static bool starts_with_list(const struct reading *reading, uint32_t node) {
    const struct layouts *layouts = &reading->layouts;
    if (!reading->taken[node]) return false;
    struct place place = place_in_node(layout_at(layouts, reading->taken[node]),
                                       &layouts->snapshot->nodes.at[node], 0);
    const struct container *there =
        place.cursor.type ? word_at_cursor(layouts, place.cursor).container : NULL;
    return there && there->kind == CONTAINER_LIST;
}

/* Whether an edge in ZONE_LINKS leads away from its container. Only those links own anything. */
static bool leads_onward(const struct reading *reading, const struct layout *layout,
                         const struct snapshot_edge *edge) {
    const struct container *container = layout->container;
    if (layout->role != ROLE_NODE) return layout->role == ROLE_DEQUE_MAP;
    if (edge->offset != container->at[PART_NEXT] && edge->offset != container->at[PART_OTHER_NEXT])
        return false;
    return container->kind != CONTAINER_LIST ||
           (!edge->within && !starts_with_list(reading, edge->target));
}

static struct claim claim_of_link(const struct reading *reading, struct pointer pointer,
                                  const struct layout *layout) {
    if (!leads_onward(reading, layout, pointer.edge)) return (struct claim){0};
    return layout->role == ROLE_NODE ? claim_node(pointer, layout->container)
                                     : claim_chunk(pointer, layout);
}

static struct claim claim_of_container(struct pointer pointer, const struct container *container,
                                       uint64_t offset) {
    if (offset == container->at[PART_CONTROL] && !pointer.edge->within)
        return claim_control(pointer.layouts, pointer.edge->target,
                             container->kind == CONTAINER_WEAK ? BY_WEAK_POINTER : BY_OWNER);
    struct type *element = container->element;
    if (!element) return (struct claim){0};
    if (offset == container->at[PART_BUCKETS])
        return propose(
            pointer, true,
            (struct layout){element, container, .role = ROLE_BUCKETS, .witness = BY_OWNER});
    if (offset != container->at[PART_FIRST]) return (struct claim){0};
    switch (container->kind) {
    case CONTAINER_VECTOR:
        return claim_vector(pointer, container);
    case CONTAINER_STRING:
        return claim_storage(pointer, container, true, 0,
                             pointer.target->size - pointer.target->size % element->size);
    case CONTAINER_DEQUE:
        return claim_deque_map(pointer, container);
    case CONTAINER_UNIQUE:
        return claim_objects(pointer,
                             (struct layout){element,
                                             .role = container->is_array ? ROLE_ARRAY : ROLE_OBJECT,
                                             .witness = BY_OWNER, .is_exact = true});
    case CONTAINER_SHARED:
        return claim_objects(pointer,
                             (struct layout){element, .role = ROLE_ARRAY, .witness = BY_POINTER});
    case CONTAINER_WEAK:
        return (struct claim){0};
    default:
        return claim_node(pointer, container);
    }
}

static bool is_named_like_end(const char *name) {
    static const char *const words[] = {"end", "lim", "stop", "cap", "max", "finish"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        for (const char *at = name; (at = strcasestr(at, words[i])); at++)
            if (at == name || at[-1] == '_' || g_ascii_isupper(*at) || !at[strlen(words[i])])
                return true;
    return false;
}

/* Whether a pointer to the start of a block may be meant as the end of the block before it. Only
 * the field's name can tell. */
static bool may_be_end(struct pointer pointer, const struct field *field) {

    if (!field || !field->name || pointer.edge->within || !pointer.edge->target ||
        pointer.target[-1].address + pointer.target[-1].size != pointer.target->address)
        return false;
    enum { NEAR = 4 };
    const struct snapshot_edge *edges = pointer.layouts->snapshot->edges.at;
    for (const struct snapshot_edge *edge = pointer.edge - MIN(NEAR, pointer.edge - edges);
         edge < pointer.holders_end && edge <= pointer.edge + NEAR; edge++)
        if (edge->target == pointer.edge->target - 1) return is_named_like_end(field->name);
    return false;
}

/* Neighbouring elements in an array of pointers may have a vector's shape, but are not one. */
static bool looks_like_end(const struct reading *reading, uint32_t edge, struct word word) {
    return reading->is_end[edge] && !(word.kind == WORD_POINTER && word.cursor.is_element);
}

/* A pointer in a struct to the struct's own type is a link, and leads to one object. */
static struct claim claim_of_pointer(struct pointer pointer, struct cursor cursor, bool is_tail) {
    struct type *type = cursor.type->element;
    if (!field_is_followed(cursor.field) || !type ||
        g_str_has_prefix(type->full_name, "std::_Sp") || may_be_end(pointer, cursor.field))
        return (struct claim){0};
    bool is_link = cursor.field && cursor.field->owner == type;
    return claim_objects(pointer, (struct layout){type_load(pointer.layouts->types, type),
                                                  .role = is_link ? ROLE_OBJECT : ROLE_ARRAY,
                                                  .witness = is_tail ? BY_TAIL : BY_POINTER});
}

struct claim claim_of_edge(struct reading *reading, uint32_t holder, uint32_t edge) {
    const struct snapshot *snapshot = reading->layouts.snapshot;
    const struct snapshot_edge *record = &snapshot->edges.at[edge];
    if (record->within >= SNAPSHOT_BY_DISTANCE) return (struct claim){0};
    struct pointer pointer = {&reading->layouts, record,
                              snapshot->edges.at + snapshot_first_edge(snapshot, holder + 1),
                              &snapshot->nodes.at[record->target]};
    struct place place = edge_place(reading, holder, edge);
    if (place.zone == ZONE_LINKS)
        return claim_of_link(reading, pointer, layout_at(pointer.layouts, reading->taken[holder]));
    if (!place.cursor.type) return (struct claim){0};
    struct word word = word_at_cursor(pointer.layouts, place.cursor);
    if (word.kind == WORD_POINTER && !looks_like_end(reading, edge, word))
        return claim_of_pointer(pointer, word.cursor, place.zone == ZONE_TAIL);
    if (word.kind == WORD_OF_CONTAINER && place.zone == ZONE_OBJECT)
        return claim_of_container(pointer, word.container, word.cursor.offset);
    return (struct claim){0};
}

static bool container_owns_nothing(struct word word) {
    const struct container *container = word.container;
    uint64_t offset = word.cursor.offset;
    switch (container->kind) {
    case CONTAINER_VECTOR:
    case CONTAINER_STRING:
    case CONTAINER_LIST:
    case CONTAINER_TREE:
        return offset != container->at[PART_FIRST];
    case CONTAINER_DEQUE:
        return offset == container->at[PART_LIMIT] || offset == container->at[PART_END_LIMIT];
    case CONTAINER_WEAK:
        return offset == container->at[PART_FIRST];
    default:
        return false;
    }
}

bool edge_is_doubtful(const struct reading *reading, uint32_t holder, uint32_t edge) {
    if (reading->layouts.snapshot->edges.at[edge].within == SNAPSHOT_BY_DISTANCE) return true;
    struct place place = edge_place(reading, holder, edge);
    if (place.zone == ZONE_UNKNOWN) return reading->is_end[edge];
    if (place.zone == ZONE_LINKS)
        return !leads_onward(reading, layout_at(&reading->layouts, reading->taken[holder]),
                             &reading->layouts.snapshot->edges.at[edge]);
    if (!place.cursor.type) return true;
    struct word word = word_at_cursor(&reading->layouts, place.cursor);
    if (word.container) return container_owns_nothing(word);
    return word.kind == WORD_NO_POINTER || looks_like_end(reading, edge, word);
}
