/* A game for `sumac hunt`. Each line of its input is an order and a number, and is answered by
 * "done". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define STEP __attribute__((noinline))

enum { RING = 8, MOST_KEPT = 64 };

static void *volatile sink;
static void *volatile kept[MOST_KEPT];
static void *volatile ring[RING];

STEP static void lose(size_t size) {
    sink = malloc(size); /* LOSES */
    sink = NULL;
}

STEP static void keep(size_t size) {
    static size_t count;
    kept[count++ % MOST_KEPT] = malloc(size); /* KEEPS */
}

STEP static void replace_oldest(size_t size) {
    static size_t count;
    free(ring[count % RING]);
    ring[count++ % RING] = malloc(size);
}

STEP static void map(size_t size) {
    sink =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

/* Stale stack frames may still hold a lost block's address, which would make it look held. */
STEP static void wipe_stack(void) {
    char below[1 << 16];
    explicit_bzero(below, sizeof below);
}

int main(void) {
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        size_t number = strtoul(line + strcspn(line, " "), NULL, 10);
        if (!strncmp(line, "lose", 4)) lose(number);
        if (!strncmp(line, "keep", 4)) keep(number);
        if (!strncmp(line, "ring", 4)) replace_oldest(number);
        if (!strncmp(line, "map", 3)) map(number);
        if (!strncmp(line, "exit", 4)) return (int)number;
        if (!strncmp(line, "crash", 5)) *(volatile char *)kept[MOST_KEPT - 1] = 0;
        free(sink = malloc(10));
        wipe_stack();
        puts("done");
        fflush(stdout);
    }
}
