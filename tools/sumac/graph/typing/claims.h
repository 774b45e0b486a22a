/* Works out an edge's claim: what the edge says about its target's type, given the type of its
 * holder. */
#pragma once

#include "graph/typing/layouts.h"

/* The state that is needed to interpret the edges of one snapshot. */
struct reading {
    const struct sites *sites;
    struct layouts layouts;
    bool *is_end;    /* by edge: true if it looks like an end pointer; see shapes.h */
    uint32_t *taken; /* by node: the number of the layout that it is read with, or 0 */
    struct module *program;
    bool has_tls;
    int64_t tls_offset; /* from a thread's pointer to the program's thread-locals */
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
    uint32_t layout; /* the number of the layout that it proposes for the whole target, or 0 */
    /* The type that it says is at offset `within`; NULL unless that is a plain object. */
    struct type *type;
    uint32_t within;
};
struct claim claim_of_edge(struct reading *reading, uint32_t holder, uint32_t edge);

/* What a node's own vtable pointer says. */
struct claim claim_of_vtable(struct reading *reading, uint32_t node);

/* True if the holder's type shows that the edge owns nothing, or if the edge looks like an end
 * pointer. */
bool edge_is_doubtful(const struct reading *reading, uint32_t holder, uint32_t edge);
