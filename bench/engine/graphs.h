/* The graphs that are collected. The same shape and size give the same graph on any allocator. */
#pragma once

#include "timing.h"

#include <stdint.h>
#include <sumac/gc.h>

struct node {
    struct node *links[4];
};

enum shape {
    SHAPE_TREE,   /* binary, allocated level by level */
    SHAPE_WORLD,  /* three children, scattered in memory, and a random link in each node */
    SHAPE_RANDOM, /* a scattered list, with three random links in each node */
    SHAPE_LIST,   /* in order of allocation; it cannot be marked in parallel */
    SHAPES
};

static inline size_t random_below(uint64_t *seed, size_t bound) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(*seed >> 33) % bound;
}

/* Every node can be reached from the one that it returns. */
static inline struct node *build_graph(enum shape shape, size_t count, void *(*allocate)(void)) {
    static const size_t children[SHAPES] = {2, 3, 1, 1};
    bool is_scattered = shape == SHAPE_WORLD || shape == SHAPE_RANDOM;
    uint64_t seed = 1;
    struct node **nodes = malloc(count * sizeof *nodes);
    if (!nodes) abort();
    for (size_t i = 0; i < count; i++) {
        struct node *node = nodes[i] = allocate();
        require(node != NULL, "out of memory");
        size_t place = is_scattered ? random_below(&seed, i + 1) : i;
        nodes[i] = nodes[place];
        nodes[place] = node;
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t link = 0; link < 4; link++) {
            size_t child = children[shape] * i + link + 1;
            if (link < children[shape])
                nodes[i]->links[link] = child < count ? nodes[child] : NULL;
            else if (is_scattered)
                nodes[i]->links[link] = nodes[random_below(&seed, count)];
        }
    }
    struct node *root = nodes[0];
    free(nodes);
    return root;
}

static const sumac_gc_class *node_class;

static inline void define_node_class(void (*finish_destroy)(void *object)) {
    static const struct sumac_gc_field fields[] = {SUMAC_GC_FIXED_ARRAY(struct node, links, NULL),
                                                   SUMAC_GC_END};
    struct sumac_gc_class_info info = {.name = "node",
                                       .size = sizeof(struct node),
                                       .fields = fields,
                                       .finish_destroy = finish_destroy};
    node_class = sumac_gc_define_class(&info, sizeof info);
}

static inline void *new_node(void) {
    return sumac_gc_new(node_class);
}

static inline void configure(uint32_t mark_threads, bool free_in_background) {
    struct sumac_gc_config config;
    sumac_gc_get_config(&config, sizeof config);
    config.mark_threads = mark_threads;
    config.free_in_background = free_in_background;
    sumac_gc_set_config(&config, sizeof config);
}
