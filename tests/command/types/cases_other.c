/* A second unit or library for cases.c. Its `struct node` differs from the one there. */
#include "truth.h"

struct route {
    long steps[6];
};

struct node {
    struct route *mesh;
    long weight;
};

struct private_state {
    long secret;
    struct node *node;
};

extern struct private_state *g_private;
struct private_state *volatile g_inside; /* or clang would describe neither struct */

void start_other(void) {
    LABEL("g_private", g_private = g_inside = calloc(1, sizeof *g_private));
    g_inside = NULL;
    g_private->node = calloc(1, sizeof(struct node));
    LABEL("route", g_private->node->mesh = calloc(1, sizeof(struct route)));
}
