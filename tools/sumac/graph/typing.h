/* Names the types of a snapshot's nodes, and the fields and variables that its edges lie in.
 *
 * Inference starts at each global, static and thread-local variable, and at each block with a
 * vtable pointer, and follows typed pointers from there. Without debug information, only vtables
 * name blocks. A block's type is left unknown, with all that only it leads to, in these cases:
 * - No typed pointer leads to its start: only a void pointer, a union, std::optional, std::variant,
 *   std::function, or the links of an intrusive list.
 * - It has no vtable, and only a stack or a library's thread-local leads to it.
 * - Two pointers, or a pointer and a vtable, disagree.
 * - The type does not fit the block's size, or a larger struct that starts with the type fits too.
 * A dangling or uninitialised pointer can still name a block wrongly, if the block fits and no
 * other pointer disagrees.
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
    uint64_t objects; /* how many objects the block holds; 1 unless it is known to be an array */
    /* True if the block belongs to a container or a smart pointer, and has none of the game's
     * structs in it. Examples are an array of pointers, a hash table's buckets, a list's or a map's
     * node, a control block and a string's characters; `name` says which. A view counts plumbing
     * with the container's field, and gives it no row. */
    bool is_plumbing;
    bool is_at_most; /* `objects` is an upper limit, because it comes from a rounded size */
};
struct node_type typing_node(const struct typing *typing, uint32_t node);

/* The field that one of a holder's edges lies in, such as "World.entities"; NULL if it is unknown,
 * or if the pointer is only a part of a container's plumbing. */
const char *typing_field(const struct typing *typing, uint32_t holder, uint32_t edge);

/* True if the edge may lead to its target only by chance, or does not own it. Examples are the end
 * pointer of an array that touches the next block, a stale word in padding, in a float or in a
 * vector's unused capacity, a container's link back to an earlier node, and SNAPSHOT_BY_DISTANCE.
 * Such an edge counts only if no sure edge reaches the target. */
bool typing_is_doubtful(const struct typing *typing, uint32_t holder, uint32_t edge);

/* The global or thread-local variable that one of a region's edges lies in. */
struct variable {
    const char *name; /* NULL if it has no symbol, or the region is of another kind */
    const char *type; /* NULL if unknown */
    uint64_t start;   /* its address in the module's file; tells variables of one name apart */
};
struct variable typing_variable(const struct typing *typing, uint32_t holder, uint32_t edge);
