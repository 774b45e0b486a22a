/* Plays cycles with leaks of several kinds, and saves a snapshot after each. Usage: fixes old|new
 * DIRECTORY. With `new`, each function behaves as its name says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/sumac.h>

enum { CYCLES = 4, RARELY = 50 };

static int is_new;
static void *volatile kept[3][CYCLES], *volatile table, *volatile idle_table, *volatile large_table,
                                                                                  *volatile sink;

static void fixed(void) {
    if (is_new) free(table);
    table = malloc(1000);
}

static void unfixed(void) {
    sink = malloc(2000);
}

static void only_kept_now(int cycle) {
    sink = malloc(3000);
    if (is_new) kept[0][cycle] = sink;
}

static void never_reached_now(void) {
    if (!is_new) sink = malloc(4000);
}

static void called_once_now(int cycle) {
    if (!is_new || !cycle) idle_table = malloc(5000);
}

static void seldom_called_now(void) {
    for (int i = 1; i <= (is_new ? 2 : RARELY); i++) {
        sink = malloc(6000);
        if (i < RARELY) free(sink);
    }
}

static void stopped_growing(int cycle) {
    if (!cycle) large_table = malloc(100000);
    if (is_new) free(kept[1][0]);
    kept[1][is_new ? 0 : cycle] = malloc(7000); /* GREW */
}

static void grows_only_now(int cycle) {
    if (is_new) kept[2][cycle] = malloc(8000);
}

/* Stale copies of a pointer would make its block look held. */
static void wipe_stack(void) {
    char junk[1 << 16];
    explicit_bzero(junk, sizeof junk);
    free(sink = malloc(1));
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    is_new = !strcmp(argv[1], "new");
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        fixed();
        unfixed();
        only_kept_now(cycle);
        never_reached_now();
        called_once_now(cycle);
        seldom_called_now();
        stopped_growing(cycle);
        grows_only_now(cycle);
        wipe_stack();
        static char path[4096];
        snprintf(path, sizeof path, "%s/%d.sumac", argv[2], cycle);
        if (sumac_write_snapshot(path, 0) != 0) return 1;
    }
}
