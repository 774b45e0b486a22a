#include "graph/typing/containers.h"

#include "common/text.h"

/* find_within searches this many levels, and this many fields in each. The standard library's
 * containers keep their members within these bounds. */
enum { DEEPEST = 5, MOST_FIELDS = 8 };

/* A member, with its offset from the start of the container. `type` is NULL if it was not found. */
struct member {
    struct type *type;
    uint64_t offset;
};

static struct member find_within(struct member outer, const char *name, int depth) {
    const GArray *fields = outer.type && outer.type->kind == TYPE_RECORD && outer.type->is_standard
                               ? outer.type->fields
                               : NULL;
    for (guint i = 0; fields && depth && i < MIN(fields->len, MOST_FIELDS); i++) {
        const struct field *field = &g_array_index(fields, struct field, i);
        struct member inner = {field->type, outer.offset + field->offset};
        if (g_strcmp0(field->name, name)) inner = find_within(inner, name, depth - 1);
        if (inner.type) return inner;
    }
    return (struct member){NULL, NO_PART};
}

static struct member find(struct member outer, const char *name) {
    return find_within(outer, name, DEEPEST);
}

static struct type *pointee(struct types *types, struct member pointer) {
    return pointer.type && pointer.type->kind == TYPE_POINTER
               ? type_load(types, pointer.type->element)
               : NULL;
}

static void read_vector(struct types *types, struct member whole, struct container *vector) {
    struct member start = find(whole, "_M_start"), finish = find(whole, "_M_finish");
    if (find(start, "_M_p").type) {
        /* A vector<bool> has iterators here. */
        start = find(start, "_M_p");
        finish = find(finish, "_M_p");
    }
    vector->at[PART_FIRST] = start.offset;
    vector->at[PART_END] = finish.offset;
    vector->at[PART_LIMIT] = find(whole, "_M_end_of_storage").offset;
    vector->element = pointee(types, start);
}

/* clang leaves the definition of std::string to the library's own debug information. */
static void read_string(struct types *types, struct member whole, struct container *string) {
    struct member characters = find(whole, "_M_p");
    string->at[PART_FIRST] = characters.type ? characters.offset : 0;
    string->element = pointee(types, characters) ?: types_char(types);
}

static void read_deque(struct types *types, struct member whole, struct container *deque) {
    struct member start = find(whole, "_M_start"), finish = find(whole, "_M_finish");
    deque->at[PART_FIRST] = find(whole, "_M_map").offset;
    deque->at[PART_BEGIN] = find(start, "_M_cur").offset;
    deque->at[PART_LIMIT] = find(start, "_M_last").offset;
    deque->at[PART_BEGIN_CHUNK] = find(start, "_M_node").offset;
    deque->at[PART_END] = find(finish, "_M_cur").offset;
    deque->at[PART_END_LIMIT] = find(finish, "_M_last").offset;
    deque->at[PART_END_CHUNK] = find(finish, "_M_node").offset;
    deque->element = pointee(types, find(start, "_M_cur"));
}

/* A node is a header, which is the class that a link points to, and then the element. The DWARF
 * need not have the class of the whole node. */
static void read_nodes(struct types *types, struct container *container, struct member first,
                       const char *next, struct type *element) {
    struct member header = {pointee(types, first), 0};
    container->at[PART_FIRST] = first.offset;
    container->at[PART_NEXT] = find(header, next).offset;
    container->at[PART_OTHER_NEXT] = find(header, "_M_right").offset;
    if (!header.type || !element) return;
    container->element = element;
    container->element_at =
        (header.type->size + element->alignment - 1) / element->alignment * element->alignment;
}

static void read_list(struct types *types, struct member whole, struct container *list) {
    read_nodes(types, list, find(whole, "_M_next"), "_M_next", type_argument(types, whole.type, 0));
}

static void read_tree(struct types *types, struct member whole, struct container *tree) {
    struct member inner = find(whole, "_M_t");
    if (inner.type)
        read_nodes(types, tree, find(inner, "_M_parent"), "_M_left",
                   type_argument(types, inner.type, 1));
}

static void read_hash_table(struct types *types, struct member whole, struct container *table) {
    struct member inner = find(whole, "_M_h");
    table->at[PART_BUCKETS] = find(inner, "_M_buckets").offset;
    if (inner.type)
        read_nodes(types, table, find(inner, "_M_nxt"), "_M_nxt",
                   type_argument(types, inner.type, 1));
}

/* With a custom deleter, the pointer need not own a block, so it is followed like a plain
 * pointer. */
static void read_unique(struct types *types, struct member whole, struct container *unique) {
    const struct type *deleter = type_argument(types, whole.type, 1);
    if (!deleter || !g_str_has_prefix(deleter->full_name, "std::default_delete<")) return;
    struct member pointer = find(whole, "_M_head_impl");
    unique->at[PART_FIRST] = pointer.offset;
    unique->element = pointee(types, pointer);
    unique->is_array = g_str_has_suffix(deleter->full_name, "[]>");
}

static void read_shared(struct types *types, struct member whole, struct container *shared) {
    shared->at[PART_FIRST] = find(whole, "_M_ptr").offset;
    shared->at[PART_CONTROL] = find(whole, "_M_pi").offset;
    shared->element = pointee(types, find(whole, "_M_ptr"));
}

static void read_control(struct types *types, struct member whole, struct container *control) {
    struct member storage = find(whole, "_M_storage");
    control->at[PART_FIRST] = 0;
    control->element = storage.type ? type_argument(types, whole.type, 0) : NULL;
    control->element_at = storage.offset;
}

static const struct known {
    const char *prefix; /* of its name after "std::" */
    enum container_kind kind;
    void (*read)(struct types *types, struct member whole, struct container *container);
    const char *block; /* what its own blocks are called */
} known_containers[] = {
    {"vector<", CONTAINER_VECTOR, read_vector, "array"},
    {"__cxx11::basic_string<", CONTAINER_STRING, read_string, "characters"},
    {"deque<", CONTAINER_DEQUE, read_deque, "array"},
    {"list<", CONTAINER_LIST, read_list, "node"},
    {"__cxx11::list<", CONTAINER_LIST, read_list, "node"},
    {"forward_list<", CONTAINER_FORWARD_LIST, read_list, "node"},
    {"map<", CONTAINER_TREE, read_tree, "node"},
    {"multimap<", CONTAINER_TREE, read_tree, "node"},
    {"set<", CONTAINER_TREE, read_tree, "node"},
    {"multiset<", CONTAINER_TREE, read_tree, "node"},
    {"unordered_map<", CONTAINER_HASH_TABLE, read_hash_table, "node"},
    {"unordered_multimap<", CONTAINER_HASH_TABLE, read_hash_table, "node"},
    {"unordered_set<", CONTAINER_HASH_TABLE, read_hash_table, "node"},
    {"unordered_multiset<", CONTAINER_HASH_TABLE, read_hash_table, "node"},
    {"unique_ptr<", CONTAINER_UNIQUE, read_unique, ""},
    {"shared_ptr<", CONTAINER_SHARED, read_shared, ""},
    {"weak_ptr<", CONTAINER_WEAK, read_shared, ""},
    {"_Sp_counted_ptr", CONTAINER_CONTROL, read_control, ""},
    {"_Sp_counted_deleter<", CONTAINER_CONTROL, read_control, ""},
};

/* Whether the name is of a class nested in a template, such as a container's iterator. Such a name
 * has the container's prefix too. */
static bool is_nested(const char *full_name) {
    int depth = 0;
    for (const char *at = full_name; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        if (*at == '>' && !depth) return at[1];
    }
    return true;
}

static void recognise(struct types *types, struct type *type, struct container *container) {
    for (size_t i = 0; i < PART_COUNT; i++) container->at[i] = NO_PART;
    if (!g_str_has_prefix(type->full_name, "std::") || is_nested(type->full_name)) return;
    for (const struct known *known = known_containers;
         known < known_containers + G_N_ELEMENTS(known_containers); known++) {
        if (!g_str_has_prefix(type->full_name + strlen("std::"), known->prefix)) continue;
        known->read(types, (struct member){type, 0}, container);
        if (container->at[PART_FIRST] != NO_PART) container->kind = known->kind;
        if (container->element && !container->element->size) container->element = NULL;
        container->value = container->element;
        if (strstr(known->prefix, "map<"))
            container->value =
                find_within((struct member){container->element, 0}, "second", 1).type;
        g_autofree char *name = g_strconcat(type->name, " ", known->block, NULL);
        container->block_name = g_intern_string(name);
    }
}

const struct container *container_of(struct types *types, struct type *type) {
    if (!type->is_standard) return NULL;
    if (!type->container) recognise(types, type, type->container = g_new0(struct container, 1));
    return type->container->kind ? type->container : NULL;
}

bool field_is_followed(const struct field *field) {
    static const char *const holders[] = {"std::pair<",
                                          "std::array<",
                                          "std::_Head_base<",
                                          "std::__atomic_base<",
                                          "std::_Sp_counted_ptr<",
                                          "std::_Sp_counted_deleter<",
                                          NULL};
    return !field || !field->owner->is_standard ||
           starts_with_any(field->owner->full_name, holders);
}
