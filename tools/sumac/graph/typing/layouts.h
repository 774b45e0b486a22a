/* A layout says how a block's bytes are used. This module numbers the layouts, checks sizes against
 * a block, and finds what lies in each word. */
#pragma once

#include "graph/typing/containers.h"

enum role {
    ROLE_OBJECT,  /* one object of `type` */
    ROLE_ARRAY,   /* as many objects as the block has room for, which may be 1 */
    ROLE_STORAGE, /* a container's array of objects */
    ROLE_NODE,    /* a container's node: its links, and then one object */
    ROLE_BUCKETS,
    ROLE_DEQUE_MAP,
    ROLE_CONTROL, /* of a shared_ptr; `type` is the control block's own class */
};

/* The evidence for a layout, weakest first. If two layouts agree, the one with the stronger witness
 * is kept. */
enum witness {
    BY_TAIL,    /* a pointer in the part of a block that may be only rounding */
    BY_POINTER, /* a plain pointer, or a vtable */
    BY_WEAK_POINTER,
    BY_OWNER, /* a container or a smart pointer */
};

/* Equal layouts have one number. They are compared as bytes. */
struct layout {
    struct type *type;
    const struct container *container; /* NULL for ROLE_OBJECT and ROLE_ARRAY */
    /* The offsets of the elements, or the deque's chunk pointers, in use; ROLE_ARRAY has no
     * `end`. */
    uint32_t start, end;
    /* In a deque's map: where the elements start in the first chunk, and end in the last. */
    uint32_t head, tail;
    uint8_t role;    /* enum role */
    uint8_t witness; /* enum witness */
    bool is_exact;   /* the block is known to have exactly this type, and not a derived one */
    uint8_t padding[5];
};

/* What the layouts of one snapshot share. */
struct layouts {
    const struct snapshot *snapshot;
    struct types *types;
    uint64_t word;
    GPtrArray *all;        /* by number; 0 is none */
    GHashTable *numbers;   /* by layout */
    struct type **classes; /* by index in `first_words`: the class of that vtable, or NULL */
};

/* `snapshot` is that of `sites`, or a view of it. */
void layouts_start(struct layouts *layouts, const struct sites *sites,
                   const struct snapshot *snapshot);
void layouts_clear(struct layouts *layouts);

uint32_t layout_number(struct layouts *layouts, const struct layout *layout);

static inline const struct layout *layout_at(const struct layouts *layouts, uint32_t number) {
    return layouts->all->pdata[number];
}

/* The class whose vtable pointer a node has at this offset, or NULL. */
struct type *node_class(const struct layouts *layouts, uint32_t node, uint64_t offset);

/* Whether a request for this many bytes may have made the node. */
bool node_fits(const struct snapshot_node *node, uint64_t bytes);

/* How many objects a node with this layout has. A snapshot has none of the game's integers, so a
 * ROLE_ARRAY is measured by its block, and a rounded size makes the count an upper limit. */
uint64_t layout_objects(const struct layout *layout, const struct snapshot_node *node);

/* The object at an offset. `cursor.type` is NULL unless the zone is ZONE_OBJECT or ZONE_TAIL. */
struct place {
    enum {
        ZONE_OBJECT,
        ZONE_TAIL,    /* an object, or else only the rounding of the block's size */
        ZONE_LINKS,   /* a container's own pointers */
        ZONE_UNUSED,  /* slack, or spare capacity */
        ZONE_UNKNOWN, /* anything may be there */
    } zone;
    struct cursor cursor;
};
struct place place_in_node(const struct layout *layout, const struct snapshot_node *node,
                           uint64_t offset);

/* What a word of an object is. */
struct word {
    enum {
        WORD_UNKNOWN,
        WORD_NARROW,     /* it starts with an integer that is too small for a pointer */
        WORD_NO_POINTER, /* it has padding or a float in it */
        WORD_POINTER,
        WORD_OF_CONTAINER,
    } kind;
    struct cursor cursor; /* inside the pointer, or inside the container */
    const struct container *container;
};
struct word word_at_cursor(const struct layouts *layouts, struct cursor cursor);

/* Whether an object of this type may be at the cursor, as a member, a base or an element. */
bool cursor_may_have(struct cursor cursor, const struct type *type);
