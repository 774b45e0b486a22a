/* An intrusive red-black tree, ordered by a major key and then a minor key. It owns no memory and
 * has no lock. Only tree_validate recurses. */
#pragma once

#include "base/base.h"
#include "base/memory.h"

enum { LEFT, RIGHT };

struct tree_node {
    struct tree_node *child[2];
    struct tree_node *parent;
    uintptr_t major; /* the keys are set before insertion, and the pair is unique in the tree */
    uint64_t minor;
    bool red;
};

struct tree {
    struct tree_node *root;
};

void tree_insert(struct tree *tree, struct tree_node *node);
void tree_remove(struct tree *tree, struct tree_node *node);

/* Changes a node's keys. This is cheap if the node keeps its place in the order. */
void tree_rekey(struct tree *tree, struct tree_node *node, uintptr_t major, uint64_t minor);

/* The first node at or after the key, and the last at or before it; NULL if there is none. */
struct tree_node *tree_ceiling(const struct tree *tree, uintptr_t major, uint64_t minor);
struct tree_node *tree_floor(const struct tree *tree, uintptr_t major, uint64_t minor);

struct tree_node *tree_next(const struct tree_node *node);

/* These two read a tree through `memory`, and tolerate damage. They take and return addresses in
 * that memory. tree_read_ceiling is tree_ceiling for a tree whose major keys are all 0.
 * tree_read_each visits the nodes in order, and returns false if damage stops it early. */
uintptr_t tree_read_ceiling(const struct memory_reader *memory, uintptr_t tree, uint64_t minor);
bool tree_read_each(const struct memory_reader *memory, uintptr_t tree,
                    void (*visit)(uintptr_t node, void *context), void *context);

/* Returns NULL and counts the nodes, or says which invariant is broken. */
const char *tree_validate(const struct tree *tree, size_t *count);
