/* Recognises the containers and smart pointers of libstdc++. It knows the names of their members,
 * and takes every offset from the DWARF. */
#pragma once

#include "graph/typing/types.h"

enum container_kind {
    CONTAINER_NONE,
    CONTAINER_VECTOR,
    CONTAINER_STRING,
    CONTAINER_DEQUE,
    CONTAINER_LIST,
    CONTAINER_FORWARD_LIST,
    CONTAINER_TREE,
    CONTAINER_HASH_TABLE,
    CONTAINER_UNIQUE,
    CONTAINER_SHARED,
    CONTAINER_WEAK,
    CONTAINER_CONTROL, /* the control block of a shared_ptr */
};

/* What a word of a container, or of the header of its nodes, is for. */
enum part {
    PART_FIRST,   /* points to the array, the first node, the deque's map or the object */
    PART_END,     /* of the elements */
    PART_LIMIT,   /* the end of the array; in a deque, of its first chunk */
    PART_BUCKETS, /* of a hash table */
    PART_CONTROL, /* of a shared or weak pointer */
    PART_BEGIN,   /* a deque's first element */
    PART_BEGIN_CHUNK,
    PART_END_CHUNK, /* this and PART_BEGIN_CHUNK point into a deque's map */
    PART_END_LIMIT, /* the end of a deque's last chunk */
    PART_NEXT,      /* in a node */
    PART_OTHER_NEXT,
    PART_COUNT,
};

#define NO_PART UINT64_MAX

struct container {
    enum container_kind kind;
    uint64_t at[PART_COUNT]; /* the offsets of its parts, or NO_PART */
    struct type *element;    /* loaded; NULL if it is unknown */
    struct type *value;      /* the same as `element`, but for a map the type that it maps to */
    /* The element's offset in a node, or in a control block that has the object. */
    uint64_t element_at;
    bool is_array;          /* a unique_ptr<T[]> */
    const char *block_name; /* such as "std::list<int> node" */
};

/* `type` must be loaded. Returns NULL if it is no container. */
const struct container *container_of(struct types *types, struct type *type);

/* Whether a pointer in this field may be followed. The pointers of the standard library's other
 * classes, such as iterators and views, may dangle or lead to the middle of anything. */
bool field_is_followed(const struct field *field);
