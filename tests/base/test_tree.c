/* The red-black tree against an array of flags, with its invariants checked independently. */
#include "base/tree.h"
#include "kit/random.h"
#include "kit/require.h"

#include <criterion/criterion.h>

enum { KEYS = 512, ADDRESSES = 8 };

static struct tree tree;
static struct tree_node nodes[KEYS];
static bool present[KEYS];

TestSuite(tree, .timeout = 300);

/* Keys rise with the index, many share a size, and there is room between them. */
static size_t size_of(int key) {
    return (size_t)key / ADDRESSES * 2 + 2;
}

static uintptr_t address_of(int key) {
    return (uintptr_t)key % ADDRESSES * 2 + 2;
}

static void toggle(int key) {
    if (present[key]) {
        tree_remove(&tree, &nodes[key]);
    } else {
        nodes[key].major = size_of(key);
        nodes[key].minor = address_of(key);
        tree_insert(&tree, &nodes[key]);
    }
    present[key] = !present[key];
}

static struct tree_node *nearest(int key, int direction) {
    while (key >= 0 && key < KEYS && !present[key]) key += direction;
    return key >= 0 && key < KEYS ? &nodes[key] : NULL;
}

static int black_height(const struct tree_node *node, const struct tree_node *parent) {
    if (!node) return 0;
    REQUIRE(node->parent == parent, "a node has the wrong parent");
    REQUIRE(!node->red || (parent && !parent->red), "a red node has no black parent");
    int height = black_height(node->child[LEFT], node);
    REQUIRE(height == black_height(node->child[RIGHT], node), "the tree is out of balance");
    return height + !node->red;
}

static void check_whole(void) {
    black_height(tree.root, NULL);
    size_t expected = 0, count = SIZE_MAX;
    struct tree_node *node = tree_ceiling(&tree, 0, 0);
    for (; node && node == nearest((int)(node - nodes), 1); node = tree_next(node)) {
        REQUIRE(tree_next(node) == nearest((int)(node - nodes) + 1, 1), "a walk goes astray");
        expected++;
    }
    REQUIRE(!node && tree_ceiling(&tree, 0, 0) == nearest(0, 1), "a walk has the wrong nodes");
    REQUIRE(!tree_validate(&tree, &count) && count == expected, "the validator disagrees");
}

static void check_searches(int key) {
    size_t size = size_of(key);
    uintptr_t address = address_of(key);
    int first_of_size = key - key % ADDRESSES;
    REQUIRE(tree_ceiling(&tree, size, address) == nearest(key, 1) &&
                tree_ceiling(&tree, size, address + 1) == nearest(key + 1, 1) &&
                tree_ceiling(&tree, size - 1, UINTPTR_MAX) == nearest(first_of_size, 1),
            "wrong ceiling around key %d", key);
    REQUIRE(tree_floor(&tree, size, address) == nearest(key, -1) &&
                tree_floor(&tree, size, address - 1) == nearest(key - 1, -1) &&
                tree_floor(&tree, size, 0) == nearest(first_of_size - 1, -1),
            "wrong floor around key %d", key);
}

Test(tree, agrees_with_a_model_as_it_grows_and_shrinks) {
    uint64_t random = 1;
    for (int step = 0; step < 30000; step++) {
        int key = (int)random_below(&random, KEYS);
        bool growing = step / 3000 % 2 == 0;
        if (present[key] != growing || random_below(&random, 16) == 0) toggle(key);
        check_searches((int)random_below(&random, KEYS));
        if (step % 4 == 0) check_whole();
    }
}

/* Here a node's keys are not those of its index. Half of the moves are short enough to be likely to
 * keep the node's place. */
Test(tree, keeps_its_order_as_keys_change) {
    enum { NODES = KEYS / 4 };
    int keys[NODES];
    for (int i = 0; i < NODES; i++) toggle(keys[i] = 4 * i);
    uint64_t random = 1;
    for (int step = 0; step < 30000; step++) {
        size_t moved = random_below(&random, NODES), count;
        int key = (keys[moved] + KEYS - 2 + (int)random_below(&random, step % 2 ? 5 : KEYS)) % KEYS;
        if (present[key] && key != keys[moved]) continue;
        present[keys[moved]] = false;
        present[keys[moved] = key] = true;
        struct tree_node *node = &nodes[4 * moved];
        tree_rekey(&tree, node, size_of(key), address_of(key));
        REQUIRE(tree_ceiling(&tree, size_of(key), address_of(key)) == node, "a node is lost");
        REQUIRE(!tree_validate(&tree, &count) && count == NODES, "the tree is broken");
    }
}

Test(tree, stays_balanced_under_sorted_keys) {
    for (int pass = 0; pass < 4; pass++) {
        for (int i = 0; i < KEYS; i++) {
            toggle(pass == 0 || pass == 3 ? i : KEYS - 1 - i);
            check_whole();
        }
        cr_assert_eq(tree.root == NULL, pass % 2 == 1);
    }
}

Test(tree, survives_every_removal_from_every_order_of_seven_keys) {
    enum { SMALL = 7, ORDERS = 5040 };
    for (int order = 0; order < ORDERS * SMALL; order++) {
        for (int left = SMALL, digits = order / SMALL; left; digits /= left--) {
            int key = 0;
            for (int skip = digits % left; present[key] || skip--;) key++;
            toggle(key);
        }
        for (int i = 0; i < SMALL; i++) {
            toggle((order + i) % SMALL);
            black_height(tree.root, NULL);
        }
        REQUIRE(!tree.root, "nodes are left over");
    }
}

Test(tree, its_validator_notices_damage_to_any_node) {
    for (int key = 0; key < 64; key++) toggle(key * 37 % 64);
    size_t count;
    for (struct tree_node *node = nodes; node < nodes + 64; node++) {
        struct tree_node whole = *node;
        node->red = !node->red;
        cr_assert_not_null(tree_validate(&tree, &count), "colour of %td", node - nodes);
        *node = whole;
        node->parent = node;
        cr_assert_not_null(tree_validate(&tree, &count), "parent of %td", node - nodes);
        *node = whole;
        node->major = node < nodes + 32 ? 1000 : 0;
        cr_assert_not_null(tree_validate(&tree, &count), "key of %td", node - nodes);
        *node = whole;
    }
    cr_assert_null(tree_validate(&tree, &count));
}
