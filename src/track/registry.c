/* The registry is a treap: a search tree that is also a heap of pseudo-random priorities. Cutting
 * out a range, as a pool's reset does, is then two splits and a join. Nothing here recurses, since
 * it may run on a small stack. */
#include "track/registry.h"

#include "os/lock.h"
#include "os/text.h"
#include "track/identity.h"
#include "track/intern.h"
#include "track/pool.h"
#include "track/site.h"
#include "track/tag.h"
#include "track/watch.h"

enum { NODES_MAPPED = 8192 };

struct node {
    struct node *lower, *higher;
    uint32_t priority;
    struct block block;
};

struct key {
    const char *family;
    uint64_t address;
};

static struct os_lock lock;
static struct node *root;
static struct pool nodes = POOL_OF(struct node, NODES_MAPPED);
static uint64_t random_state;
static _Atomic uint64_t live_blocks, live_bytes; /* written under the lock; they order nothing */

static int compare(const struct node *node, struct key key) {
    if (node->block.family != key.family)
        return (uintptr_t)node->block.family < (uintptr_t)key.family ? -1 : 1;
    return (node->block.address > key.address) - (node->block.address < key.address);
}

/* Nodes that compare below `bound` go to `low`, and the rest to `high`. */
static void split(struct node *tree, struct key key, int bound, struct node **low,
                  struct node **high) {
    while (tree) {
        if (compare(tree, key) < bound) {
            *low = tree;
            low = &tree->higher;
            tree = tree->higher;
        } else {
            *high = tree;
            high = &tree->lower;
            tree = tree->lower;
        }
    }
    *low = *high = NULL;
}

static struct node *join(struct node *low, struct node *high) {
    struct node *tree, **link = &tree;
    while (low && high) {
        if (low->priority > high->priority) {
            *link = low;
            link = &low->higher;
            low = low->higher;
        } else {
            *link = high;
            link = &high->lower;
            high = high->lower;
        }
    }
    *link = low ? low : high;
    return tree;
}

/* The node with the highest key that is not above this one. */
static struct node *find_floor(struct key key) {
    struct node *found = NULL;
    for (struct node *node = root; node;) {
        bool is_candidate = compare(node, key) <= 0;
        if (is_candidate) found = node;
        node = is_candidate ? node->higher : node->lower;
    }
    return found && found->block.family == key.family ? found : NULL;
}

static void count(const struct block *block, int sign) {
    uint64_t blocks, bytes;
    registry_get_totals(&blocks, &bytes);
    atomic_store_explicit(&live_blocks, blocks + sign, memory_order_relaxed);
    atomic_store_explicit(&live_bytes, bytes + sign * block->size, memory_order_relaxed);
}

/* Takes a range out of the tree, as a list in order of address that is linked through `higher`. */
static struct node *cut_out(struct key first, struct key last) {
    struct node **top = &root;
    while (*top && (compare(*top, first) < 0 || compare(*top, last) > 0))
        top = compare(*top, first) < 0 ? &(*top)->higher : &(*top)->lower;
    struct node *below, *list, *above;
    split(*top, first, 0, &below, &list);
    split(list, last, 1, &list, &above);
    *top = join(below, above);

    for (struct node **link = &list; *link;) {
        struct node *node = *link, *lower = node->lower;
        if (lower) {
            node->lower = lower->higher;
            lower->higher = node;
            *link = lower;
        } else {
            if (node->block.state != BLOCK_INTERNAL) count(&node->block, -1);
            link = &node->higher;
        }
    }
    return list;
}

static void insert(struct node *node, const struct block *block) {
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    *node = (struct node){.priority = random_state >> 32, .block = *block};
    struct key key = {block->family, block->address};
    struct node **link = &root;
    while (*link && (*link)->priority > node->priority)
        link = compare(*link, key) < 0 ? &(*link)->higher : &(*link)->lower;
    split(*link, key, 0, &node->lower, &node->higher);
    *link = node;
    if (block->state != BLOCK_INTERNAL) count(block, 1);
}

static void enter(void) {
    track_enter();
    os_lock(&lock);
}

static void leave(void) {
    os_unlock(&lock);
    track_leave();
}

/* Tells the tags and the watchers, which must happen outside the gate, of what was cut out. */
static void dispose_of(struct node *list, const void *caller) {
    uint32_t site = watch_frees() ? site_here(caller) : 0;
    for (struct node *node = list; node; node = node->higher) {
        tag_move(node->block.tag, node->block.size, 0, 0);
        if (watch_frees()) watch_free(&node->block, site);
    }
    enter();
    for (struct node *node = list; node; node = list) {
        list = node->higher;
        pool_return(&nodes, node);
    }
    leave();
}

static void warn_of_no_memory(void) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        os_message("memory is exhausted, so some registered blocks will be missing from dumps");
}

void registry_add(const char *family, uint64_t address, uint64_t size, const void *caller) {
    if (os_in_locked_section()) return;
    struct key key = {family ? intern_text(family) : NULL, address};
    if (family && !key.family) return warn_of_no_memory();
    struct block block = {.address = address, .size = size, .family = key.family};
    block.registered = true;
    block.site = site_here(caller);
    block.state = identity_state();
    block.tag = identity_tag(block.state);

    enter();
    struct node *replaced = cut_out(key, key), *node = pool_take(&nodes);
    if (node && block.state != BLOCK_INTERNAL) {
        block.number = identity_next_number();
        block.ordinal = identity_next_ordinal(stack_notes(site_get(block.site)->stack));
    }
    if (node) insert(node, &block);
    leave();

    if (replaced) dispose_of(replaced, caller);
    if (!node) return warn_of_no_memory();
    if (watch_who()) watch_alloc(&block);
    tag_move(0, 0, block.tag, size);
}

void registry_remove(const char *family, uint64_t first, uint64_t last, const void *caller) {
    if (os_in_locked_section()) return;
    const char *interned = family ? intern_text(family) : NULL;
    if (family && !interned) return;
    enter();
    struct node *list = cut_out((struct key){interned, first}, (struct key){interned, last});
    leave();
    if (list) dispose_of(list, caller);
}

bool registry_find_before(const char *interned_family, uint64_t address, struct block *block) {
    if (os_in_locked_section()) return false;
    os_lock(&lock);
    struct node *node = find_floor((struct key){interned_family, address});
    if (node) *block = node->block;
    os_unlock(&lock);
    return node != NULL;
}

void registry_mark_forever(uint64_t address) {
    os_lock(&lock);
    struct node *node = find_floor((struct key){NULL, address});
    if (node && node->block.state == BLOCK_LIVE) node->block.state = BLOCK_FOREVER;
    os_unlock(&lock);
}

/* Threads each subtree's last node to its successor on the way down, and undoes that on the way
 * up, which needs no stack. */
void registry_each(void (*visit)(const struct block *block, void *context), void *context) {
    for (struct node *node = root; node;) {
        struct node *before = node->lower;
        while (before && before->higher && before->higher != node) before = before->higher;
        if (before && !before->higher) {
            before->higher = node;
            node = node->lower;
            continue;
        }
        if (before) before->higher = NULL;
        visit(&node->block, context);
        node = node->higher;
    }
}

void registry_get_totals(uint64_t *blocks, uint64_t *bytes) {
    *blocks = atomic_load_explicit(&live_blocks, memory_order_relaxed);
    *bytes = atomic_load_explicit(&live_bytes, memory_order_relaxed);
}
