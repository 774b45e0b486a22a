/* Small blocks on one thread. */
#include "workload.h"

/* Entities die at random: most young, a few after thousands of frames. */
uint64_t run_entities(void) {
    enum { ENTITIES = 40000, YOUNG = 2000, FRAMES = 2500, DEATHS = 1500, TEMPORARIES = 500 };
    void **entities = scratch(ENTITIES, sizeof *entities);
    void **temporaries = scratch(TEMPORARIES, sizeof *temporaries);
    uint64_t random = 1, sum = 0;
    for (int i = 0; i < ENTITIES; i++) entities[i] = make_block(game_size(&random));
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int i = 0; i < DEATHS; i++) {
            uint32_t victim = random_below(&random, i % 8 ? YOUNG : ENTITIES);
            sum += replace_block(&entities[victim], game_size(&random));
            if (i < TEMPORARIES) temporaries[i] = make_block(game_size(&random));
        }
        sum += drop_blocks(temporaries, TEMPORARIES);
    }
    return sum + drop_blocks(entities, ENTITIES);
}

/* Blocks that die with their scope, newest first, and one for each scope that lasts the frame. */
uint64_t run_temporaries(void) {
    enum { FRAMES = 2000, SCOPES = 1000, DEEPEST = 8 };
    void **commands = scratch(SCOPES, sizeof *commands);
    uint64_t random = 2, sum = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int scope = 0; scope < SCOPES; scope++) {
            void *locals[DEEPEST];
            unsigned count = 1 + random_below(&random, DEEPEST);
            for (unsigned i = 0; i < count; i++) locals[i] = make_block(game_size(&random));
            commands[scope] = make_block(32 + 16 * (scope % 4));
            while (count) sum += drop_block(locals[--count]);
        }
        sum += drop_blocks(commands, SCOPES);
    }
    return sum;
}

struct node {
    struct node *left, *right;
    uint64_t value;
};

/* Inner nodes of a scene graph carry bounds, so they are larger than leaves. */
static struct node *build_tree(unsigned depth, uint64_t *serial) {
    struct node *node = must(malloc(depth ? 56 : sizeof *node));
    node->value = ++*serial;
    node->left = depth ? build_tree(depth - 1, serial) : NULL;
    node->right = depth ? build_tree(depth - 1, serial) : NULL;
    return node;
}

static uint64_t walk_tree(const struct node *node) {
    return node->value + (node->left ? walk_tree(node->left) + walk_tree(node->right) : 0);
}

static void free_tree(struct node *node) {
    if (node->left) {
        free_tree(node->left);
        free_tree(node->right);
    }
    free(node);
}

static uint64_t check_and_free_tree(struct node *root, unsigned depth) {
    uint64_t nodes = ((uint64_t)2 << depth) - 1;
    uint64_t sum = walk_tree(root);
    if (sum != nodes * root->value + nodes * (nodes - 1) / 2) fail("a tree was overwritten");
    free_tree(root);
    return sum;
}

/* One big tree stays while trees of 500 to 500,000 nodes come and go. */
uint64_t run_trees(void) {
    enum { DEEPEST = 18, ROUNDS = 2 };
    uint64_t serial = 0, sum = 0;
    struct node *world = build_tree(DEEPEST, &serial);
    for (int round = 0; round < ROUNDS; round++)
        for (unsigned depth = 8; depth <= DEEPEST; depth += 2)
            for (unsigned i = 0; i < 1u << (DEEPEST - depth); i++)
                sum += check_and_free_tree(build_tree(depth, &serial), depth);
    return sum + check_and_free_tree(world, DEEPEST);
}

/* SIMD data, cache-line-padded jobs and staging pages. Alignments of 256 to 1024 are left out,
 * because mimalloc 2.0.9 misaligns them and would have no time to compare. */
uint64_t run_aligned(void) {
    enum { SLOTS = 4000, STEPS = 3000000 };
    static const size_t alignments[16] = {16, 16, 16, 32, 32,  32,  32,  64,
                                          64, 64, 64, 64, 128, 128, 128, 4096};
    void **slots = scratch(SLOTS, sizeof *slots);
    uint64_t random = 3, sum = 0;
    for (int step = 0; step < STEPS; step++) {
        void **slot = &slots[random_below(&random, SLOTS)];
        size_t alignment = alignments[random_below(&random, 16)];
        size_t size = game_size(&random);
        sum += drop_block(*slot);
        if (step % 2) {
            size = (size + alignment - 1) & -alignment;
            *slot = aligned_alloc(alignment, size);
        } else if (posix_memalign(slot, alignment, size)) {
            fail("out of memory");
        }
        if ((uintptr_t)*slot & (alignment - 1)) fail("a block is misaligned");
        initialise(*slot, size);
    }
    return sum + drop_blocks(slots, SLOTS);
}
