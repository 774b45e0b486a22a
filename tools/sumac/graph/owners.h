/* The tree of owners that a user sees: the dominator trees of a series of snapshots, merged by
 * their paths of names.
 *
 * An entry stands for many blocks. Siblings of one kind are one entry, and so is a whole list or
 * tree. A container's plumbing (see graph/typing.h) counts in the entry of its field. Every block
 * is in its owner's entry or in an entry below it, so an entry's bytes are exactly what its blocks
 * retain. */
#pragma once

#include "graph/kinds.h"

enum owner_role {
    OWNER_ALL,     /* the top of the tree */
    OWNER_ROOT,    /* a variable, a stack or a mapping */
    OWNER_SHARED,  /* all that several roots share */
    OWNER_SHARERS, /* what one set of roots shares */
    OWNER_LOST,
    OWNER_CYCLES, /* of lost blocks */
    OWNER_FIELD,
    OWNER_BLOCKS,
    OWNER_OTHERS, /* small blocks for which the tree has no room */
};

/* An entry's blocks of one kind. */
struct member {
    const struct kind *kind;
    uint64_t objects, bytes;
};

/* Each field describes the newest snapshot, unless its name or its comment says otherwise. */
struct owner_entry {
    /* The first four fields are the entry's key. */
    struct owner_entry *parent;
    enum owner_role role;
    const char *name; /* of a root, field or type, or the most direct of the sharers; or NULL */
    /* A root's start, the size of untyped blocks, a field's `has_others`, or the index of a set of
     * sharers. */
    uint64_t variant;

    uint32_t index, depth;
    uint32_t offset; /* of the pointer to its first block, or SNAPSHOT_NONE */
    bool has_several_offsets;
    struct root root;       /* of OWNER_ROOT */
    struct sharers sharers; /* of OWNER_SHARERS */
    GPtrArray *children;    /* in order of rank; NULL if it has none */
    GArray *members;        /* largest first, without plumbing; NULL if it has none */
    bool is_at_most;        /* the count of some array is only an upper limit */
    bool is_linked;         /* some of its blocks own each other */
    uint32_t site;          /* the site with the most of its own bytes, or SNAPSHOT_NONE */
    uint64_t site_bytes, own_bytes;
    uint64_t count, oldest_count;   /* of objects, or of cycles */
    uint64_t blocks, oldest_blocks; /* retained */
    uint64_t bytes[];               /* retained in each snapshot, oldest first */
};

typedef struct owners {
    guint snapshots;
    GPtrArray *entries; /* by index; a parent comes before its children, so the top is first */
    struct kinds kinds;
    uint32_t *entry_of; /* by node of the newest snapshot */
    bool has_rounded_sizes;
} Owners;

/* `series` has the struct sites of each snapshot, oldest first. Each snapshot must have a graph.
 * Entries are ranked by their bytes, or with several snapshots by their change. */
struct owners *owners_new(const GPtrArray *series, const struct filter *filter);
void owners_free(struct owners *owners);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Owners, owners_free)

static inline uint64_t owner_bytes(const struct owners *owners, const struct owner_entry *owner) {
    return owner->bytes[owners->snapshots - 1];
}

/* From the oldest snapshot to the newest. */
static inline int64_t owner_change(const struct owners *owners, const struct owner_entry *owner) {
    return (int64_t)(owner_bytes(owners, owner) - owner->bytes[0]);
}
