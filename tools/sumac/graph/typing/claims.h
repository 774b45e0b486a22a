/* What one edge says of its target, given the type of its holder. */
#pragma once

#include "graph/typing/layouts.h"

/* What reading the edges of one snapshot needs. */
struct reading {
    const struct sites *sites;
    struct layouts layouts;
    bool *is_end;    /* by edge; see end_pointers.h */
    uint32_t *taken; /* by node: the number of the layout by which it is read, or 0 */
    struct module *program;
    bool has_tls;
    int64_t tls_offset; /* of the program's thread-locals from a thread's pointer */
};

/* The variable that one of a region's edges lies in. */
struct rooted {
    const struct symbol *symbol; /* NULL if it has none */
    struct cursor cursor;        /* its type is NULL if it is unknown */
};
struct rooted edge_variable(const struct reading *reading, uint32_t holder, uint32_t edge);

/* Where an edge lies in its holder. */
struct place edge_place(const struct reading *reading, uint32_t holder, uint32_t edge);

struct claim {
    uint32_t layout;   /* the number of the one that it proposes for the whole target, or 0 */
    struct type *type; /* what it says is at `within`, if that is a plain object; or NULL */
    uint32_t within;
};
struct claim claim_of_edge(struct reading *reading, uint32_t holder, uint32_t edge);

/* What a node's own vtable pointer says. */
struct claim claim_of_vtable(struct reading *reading, uint32_t node);

/* Whether the holder's type shows that the edge owns nothing, or else its place looks like that of
 * an end pointer. */
bool edge_is_doubtful(const struct reading *reading, uint32_t holder, uint32_t edge);
