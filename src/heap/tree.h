/* An intrusive red-black tree ordered by (size, address). It owns no memory and has no lock. */
#pragma once

#include "os/base.h"

enum { LEFT, RIGHT };

struct tree_node {
    struct tree_node *child[2];
    struct tree_node *parent;
    size_t size; /* the key, set before insertion and unique in the tree */
    uintptr_t address;
    bool red;
};

struct tree {
    struct tree_node *root;
};

void tree_insert(struct tree *tree, struct tree_node *node);
void tree_remove(struct tree *tree, struct tree_node *node);

/* The first node at or after the key, and the last at or before it; NULL if there is none. */
struct tree_node *tree_ceiling(const struct tree *tree, size_t size, uintptr_t address);
struct tree_node *tree_floor(const struct tree *tree, size_t size, uintptr_t address);

struct tree_node *tree_next(const struct tree_node *node);

/* Returns NULL and counts the nodes, or says which invariant is broken. */
const char *tree_validate(const struct tree *tree, size_t *count);
