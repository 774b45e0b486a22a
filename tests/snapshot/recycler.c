/* recycler SEED [LEVEL] builds a random graph of blocks that it barely writes, in memory that its
 * scratch blocks have just filled with pointers. It prints each block's address and whether it is
 * truly held. With LEVEL, it starts tracking only after it has used and freed some memory. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sumac/track.h>
#include <sys/mman.h>

enum { NODES = 400, LINKS = 2, SCRATCH = 8, SURVIVORS = 60, STACK_SIZE = 256 << 10, NO_NODE = -1 };

static struct node {
    uintptr_t hidden; /* the address, inverted, so that this table holds nothing */
    size_t size;
    int links[LINKS];
    bool is_held;
} nodes[NODES];
static int node_count;
static unsigned short dice[3];
void *roots[NODES], *survivors[SURVIVORS];

static size_t below(size_t limit) {
    return (size_t)nrand48(dice) % limit;
}

static void *address_of(int node) {
    return (void *)~nodes[node].hidden;
}

/* Few enough sizes that blocks are reused as they are, and enough that spans are cut anew. */
static size_t any_size(void) {
    static const size_t sizes[] = {16, 40, 64, 100, 800, 4000, 9000, 30000, 50000, 200000, 700000};
    size_t size = sizes[below(sizeof sizes / sizeof *sizes)];
    return size + (below(2) ? below(size / 8) : 0);
}

static void fill_with_pointers(void *volatile *block, size_t size) {
    size_t words = size / sizeof *block;
    for (size_t i = 0; node_count && i < words; i += 1 + below(words / 32 + 1))
        block[i] = address_of((int)below((size_t)node_count));
}

static void use_scratch(size_t likely_size) {
    void *blocks[SCRATCH];
    for (int i = 0; i < SCRATCH; i++) {
        size_t size = i % 2 ? likely_size : any_size();
        blocks[i] = i % 3 ? malloc(size) : aligned_alloc(64, size);
        fill_with_pointers(blocks[i], size);
    }
    for (int i = 0; i < SCRATCH; i++) free(blocks[i]);
}

/* The pointers are in the part that is given up, which the block may get back as it grows. */
static void *shrink_and_grow(size_t size) {
    size_t kept = (size - size / (2 + below(20))) / sizeof(void *) * sizeof(void *);
    char *block = malloc(size);
    fill_with_pointers((void **)(block + kept), size - kept);
    return realloc(realloc(block, kept), size);
}

static void *allocate(size_t size) {
    switch (below(6)) {
    case 0:
        return calloc(1, size);
    case 1:
        return aligned_alloc((size_t)32 << below(9), size);
    case 2:
        return realloc(malloc(1 + below(size)), size);
    case 3:
        return shrink_and_grow(size);
    default:
        return malloc(size);
    }
}

static void hold(int node) {
    if (node == NO_NODE || nodes[node].is_held) return;
    nodes[node].is_held = true;
    for (int link = 0; link < LINKS; link++) hold(nodes[node].links[link]);
}

static void *build(void *unused) {
    for (; node_count < NODES; node_count++) {
        size_t size = any_size();
        use_scratch(size);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the address is kept, inverted. */
        nodes[node_count] = (struct node){.hidden = ~(uintptr_t)allocate(size), .size = size};
    }
    for (int node = 0; node < NODES; node++)
        for (int link = 0; link < LINKS; link++) {
            int target = nodes[node].links[link] = below(4) ? NO_NODE : (int)below(NODES);
            size_t word = link ? nodes[node].size / sizeof(void *) - 1 : 0;
            if (target != NO_NODE) ((void **)address_of(node))[word] = address_of(target);
        }
    for (int node = 0; node < NODES; node++)
        if (!below(4)) roots[node] = address_of(node), hold(node);
    for (int node = 0; node < NODES; node++)
        printf("%p %d\n", address_of(node), nodes[node].is_held);
    return unused;
}

/* Leaves free memory full of its own addresses, and some of those in blocks that stay alive. */
static void *use_untracked(void *unused) {
    for (; node_count < NODES; node_count++) {
        size_t size = any_size();
        nodes[node_count] = (struct node){.hidden = ~(uintptr_t)malloc(size), .size = size};
    }
    for (int node = 0; node < NODES; node++) fill_with_pointers(address_of(node), nodes[node].size);
    while (node_count) free(address_of(--node_count));
    for (int i = 0; i < SURVIVORS; i++) survivors[i] = malloc(any_size());
    return unused;
}

/* On a stack that is gone afterwards, with whatever was left on it. */
static void run_apart(void *(*work)(void *)) {
    pthread_t thread;
    pthread_attr_t attributes;
    void *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    if (pthread_create(&thread, &attributes, work, NULL) != 0) abort();
    pthread_join(thread, NULL);
    munmap(stack, STACK_SIZE);
}

int main(int count, char **arguments) {
    if (count < 2) return 2;
    dice[1] = (unsigned short)strtoul(arguments[1], NULL, 10);
    if (count > 2) {
        run_apart(use_untracked);
        sumac_set_tracking((sumac_tracking)strtoul(arguments[2], NULL, 10));
    }
    run_apart(build);
    return 0;
}
