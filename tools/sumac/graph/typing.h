/* What the nodes, edges and roots of a snapshot's graph are called. It never guesses.
 *
 * Names are unescaped, and are the same in every snapshot of one build. Equal names are the same
 * pointer, and last until the command ends. */
#pragma once

#include "reader/sites.h"

typedef struct typing Typing;

/* The snapshot must have SNAPSHOT_HAS_GRAPH. `sites` must outlive the result. */
struct typing *typing_new(const struct sites *sites);
void typing_free(struct typing *typing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Typing, typing_free)

struct node_type {
    const char *name; /* such as "Entity", also for an array of them, or "int[]"; NULL if unknown */
    uint64_t objects; /* how many of them the block holds; 1 unless it is known to be an array */
    /* The block is a container's or a smart pointer's own, and has none of the game's structs in
     * it: an array of pointers, a hash table's buckets, a list's or a map's node, a control block,
     * a string's characters. Its name says which. A view counts it with the container's field, and
     * looks through it. */
    bool is_plumbing;
    bool is_at_most; /* `objects` is what a plain array of a rounded size has room for */
};
struct node_type typing_node(const struct typing *typing, uint32_t node);

/* The field that one of a holder's edges lies in, such as "World.entities"; NULL if it is unknown,
 * or if the pointer is only a part of a container's plumbing. */
const char *typing_field(const struct typing *typing, uint32_t holder, uint32_t edge);

/* Whether a word of any holder only happens to lead to its target. So does the end pointer of an
 * array that touches the next block, a stale word in padding or in a vector's unused capacity, a
 * container's link back to an earlier node, and SNAPSHOT_BY_DISTANCE. Such an edge counts only if
 * no sure edge reaches the target. */
bool typing_is_doubtful(const struct typing *typing, uint32_t holder, uint32_t edge);

/* The global or thread-local variable that one of a region's edges lies in. */
struct variable {
    const char *name; /* NULL if it has no symbol, or the region is of another kind */
    const char *type; /* NULL if unknown */
    uint64_t start;   /* as the module's file numbers it; tells variables of one name apart */
};
struct variable typing_variable(const struct typing *typing, uint32_t holder, uint32_t edge);
