/* Sorts the nodes of a series of snapshots into kinds: by type, or by size where the type is
 * unknown. It keeps a census of each kind, and finds the pointers that link lists and trees. */
#pragma once

#include "graph/retention.h"

struct census {
    uint64_t objects, blocks, bytes;
    uint64_t retained; /* an object inside another of the same kind is counted only once */
};

struct kind {
    const char *name; /* NULL if the type is unknown */
    uint64_t size;    /* of each block if the type is unknown; otherwise 0 */
    bool is_plumbing; /* as in graph/typing.h; so are a tool's blocks */
    bool is_at_most;  /* the count of some array is only an upper limit */
    uint32_t index;
    struct census oldest, newest; /* in the first snapshot and in the last */
    uint32_t site; /* the site with the most bytes in the newest snapshot, or SNAPSHOT_NONE */
    uint64_t site_bytes;
};

struct kinds {
    GPtrArray *all; /* of struct kind, by index */
    GHashTable *by_type, *steps;
};

struct kinds kinds_new(void);
void kinds_clear(struct kinds *kinds);

/* Returns the index of each node's kind. The caller frees the array. */
uint32_t *kinds_sort_nodes(struct kinds *kinds, const struct retention *retention);

/* Fills in each kind's `newest` or `oldest`. */
void kinds_take_census(struct kinds *kinds, const struct retention *retention,
                       const uint32_t *kind_of, bool is_newest);

/* Returns, for each node, whether the node and its owner are links of one list or tree. A step (see
 * kinds.c) is judged in the first snapshot that has it, and keeps that verdict in the other
 * snapshots, so that their trees match. The caller frees the array. */
bool *kinds_find_links(struct kinds *kinds, const struct retention *retention,
                       const uint32_t *kind_of);
