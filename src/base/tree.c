#include "base/tree.h"

static bool is_red(const struct tree_node *node) {
    return node && node->red;
}

static bool is_before(const struct tree_node *node, uintptr_t major, uint64_t minor) {
    return node->major < major || (node->major == major && node->minor < minor);
}

static int side_of(const struct tree_node *node) {
    return node == node->parent->child[RIGHT];
}

static struct tree_node *farthest(struct tree_node *node, int side) {
    while (node->child[side]) node = node->child[side];
    return node;
}

/* The node before or after this one, in order of keys. */
static inline struct tree_node *neighbour(const struct tree_node *node, int side) {
    if (node->child[side]) return farthest(node->child[side], !side);
    while (node->parent && side_of(node) == side) node = node->parent;
    return node->parent;
}

static void set_child(struct tree_node *parent, int side, struct tree_node *child) {
    parent->child[side] = child;
    if (child) child->parent = parent;
}

static void replace(struct tree *tree, struct tree_node *node, struct tree_node *successor) {
    if (node->parent) {
        set_child(node->parent, side_of(node), successor);
        return;
    }
    tree->root = successor;
    if (successor) successor->parent = NULL;
}

/* Moves the node down towards `side`; its other child takes its place. */
static void rotate(struct tree *tree, struct tree_node *node, int side) {
    struct tree_node *pivot = node->child[!side];
    replace(tree, node, pivot);
    set_child(node, !side, pivot->child[side]);
    set_child(pivot, side, node);
}

static void rebalance_after_insert(struct tree *tree, struct tree_node *node) {
    while (is_red(node->parent)) {
        struct tree_node *parent = node->parent, *grandparent = parent->parent;
        int side = side_of(parent);
        struct tree_node *uncle = grandparent->child[!side];
        grandparent->red = true;
        if (is_red(uncle)) {
            parent->red = uncle->red = false;
            node = grandparent;
            continue;
        }
        if (side_of(node) != side) {
            rotate(tree, parent, side);
            parent = node;
        }
        parent->red = false;
        rotate(tree, grandparent, !side);
        break;
    }
    tree->root->red = false;
}

void tree_insert(struct tree *tree, struct tree_node *node) {
    struct tree_node *parent = NULL, **link = &tree->root;
    while (*link) {
        parent = *link;
        link = &parent->child[is_before(parent, node->major, node->minor)];
    }
    node->child[LEFT] = node->child[RIGHT] = NULL;
    node->parent = parent;
    node->red = true;
    *link = node;
    rebalance_after_insert(tree, node);
}

/* The paths through this side of `parent` are one black node short. */
static void rebalance_after_remove(struct tree *tree, struct tree_node *parent, int side) {
    for (;;) {
        struct tree_node *sibling = parent->child[!side];
        if (sibling->red) {
            sibling->red = false;
            parent->red = true;
            rotate(tree, parent, side);
            sibling = parent->child[!side];
        }
        if (is_red(sibling->child[LEFT]) || is_red(sibling->child[RIGHT])) {
            if (!is_red(sibling->child[!side])) {
                rotate(tree, sibling, !side);
                sibling = sibling->parent;
            }
            sibling->red = parent->red;
            sibling->child[!side]->red = parent->red = false;
            rotate(tree, parent, side);
            return;
        }
        sibling->red = true;
        if (parent->red || !parent->parent) {
            parent->red = false;
            return;
        }
        side = side_of(parent);
        parent = parent->parent;
    }
}

/* Removes a node that has at most one child. */
static void splice_out(struct tree *tree, struct tree_node *node) {
    struct tree_node *child = node->child[node->child[LEFT] ? LEFT : RIGHT];
    struct tree_node *parent = node->parent;
    int side = parent ? side_of(node) : LEFT;
    replace(tree, node, child);
    if (child)
        child->red = false; /* an only child is red, under a black parent */
    else if (parent && !node->red)
        rebalance_after_remove(tree, parent, side);
}

void tree_remove(struct tree *tree, struct tree_node *node) {
    if (!node->child[LEFT] || !node->child[RIGHT]) {
        splice_out(tree, node);
        return;
    }
    struct tree_node *successor = farthest(node->child[RIGHT], LEFT);
    splice_out(tree, successor);
    replace(tree, node, successor);
    set_child(successor, LEFT, node->child[LEFT]);
    set_child(successor, RIGHT, node->child[RIGHT]);
    successor->red = node->red;
}

void tree_rekey(struct tree *tree, struct tree_node *node, uintptr_t major, uint64_t minor) {
    bool rises = is_before(node, major, minor);
    const struct tree_node *next = rises ? neighbour(node, RIGHT) : neighbour(node, LEFT);
    node->major = major;
    node->minor = minor;
    if (!next || is_before(next, major, minor) != rises) return;
    tree_remove(tree, node);
    tree_insert(tree, node);
}

struct tree_node *tree_ceiling(const struct tree *tree, uintptr_t major, uint64_t minor) {
    struct tree_node *best = NULL;
    for (struct tree_node *node = tree->root; node;) {
        bool before = is_before(node, major, minor);
        if (!before) best = node;
        node = node->child[before];
    }
    return best;
}

struct tree_node *tree_floor(const struct tree *tree, uintptr_t major, uint64_t minor) {
    struct tree_node *best = NULL;
    for (struct tree_node *node = tree->root; node;) {
        bool reached = node->major < major || (node->major == major && node->minor <= minor);
        if (reached) best = node;
        node = node->child[reached];
    }
    return best;
}

struct tree_node *tree_next(const struct tree_node *node) {
    return neighbour(node, RIGHT);
}

/* Returns the number of black nodes on every path down from `node`. */
static int check_subtree(const struct tree_node *node, const struct tree_node *parent,
                         const char **error) {
    if (!node || *error) return 0;
    if (node->parent != parent) *error = "a tree node does not point to its parent";
    if (node->red && (!parent || parent->red)) *error = "a red tree node has no black parent";
    int left = check_subtree(node->child[LEFT], node, error);
    int right = check_subtree(node->child[RIGHT], node, error);
    if (left != right && !*error) *error = "two paths in the tree differ in black height";
    return left + !node->red;
}

const char *tree_validate(const struct tree *tree, size_t *count) {
    const char *error = NULL;
    *count = 0;
    check_subtree(tree->root, NULL, &error);
    if (error || !tree->root) return error;
    for (struct tree_node *node = farthest(tree->root, LEFT), *next; node; node = next) {
        ++*count;
        next = tree_next(node);
        if (next && !is_before(node, next->major, next->minor)) return "the tree is out of order";
    }
    return NULL;
}

/* No red-black tree of 2^32 nodes is deeper. */
enum { DEEPEST = 64 };

uintptr_t tree_read_ceiling(const struct memory_reader *memory, uintptr_t tree, uint64_t minor) {
    uintptr_t found = 0, at = memory_word(memory, tree + offsetof(struct tree, root));
    struct tree_node node;
    for (int depth = 0; depth < DEEPEST && MEMORY_GET(memory, at, &node); depth++) {
        if (node.minor >= minor) found = at;
        at = (uintptr_t)node.child[node.minor < minor ? RIGHT : LEFT];
    }
    return found;
}

/* The walk stops unless the keys rise, so it visits no node twice even in a damaged tree. */
bool tree_read_each(const struct memory_reader *memory, uintptr_t tree,
                    void (*visit)(uintptr_t node, void *context), void *context) {
    uintptr_t path[DEEPEST], at = memory_word(memory, tree + offsetof(struct tree, root));
    struct tree_node node, last = {0};
    for (size_t depth = 0, visited = 0; at || depth; visited++) {
        for (; at; at = memory_word(memory, at + offsetof(struct tree_node, child[LEFT]))) {
            if (depth == DEEPEST) return false;
            path[depth++] = at;
        }
        if (!MEMORY_GET(memory, path[--depth], &node)) return false;
        bool rises = node.major != last.major ? node.major > last.major : node.minor > last.minor;
        if (visited && !rises) return false;
        visit(path[depth], context);
        last = node;
        at = (uintptr_t)node.child[RIGHT];
    }
    return true;
}
