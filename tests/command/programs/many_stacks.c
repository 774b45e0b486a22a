/* Makes many blocks from many stacks, and takes a snapshot: many_stacks BLOCKS STACKS FILE.
 * Each stack is 24 calls deep, through 4,096 functions that each have an inlined call. */
#include <sumac/sumac.h>

#include <stdint.h>
#include <stdlib.h>

enum { DEPTH = 24, FUNCTIONS = 4096 };

typedef void step_fn(uint64_t path, int depth);
static step_fn *steps[FUNCTIONS];
static size_t blocks_per_stack;
static volatile unsigned calls;
void *g_list;

/* Each stack's blocks are a list, and one list in eight is lost. */
__attribute__((always_inline)) static inline void allocate(uint64_t path) {
    void *volatile list = g_list;
    for (size_t i = 0; i < blocks_per_stack; i++) {
        void **block = malloc(sizeof(void *) + path % 32);
        if (!block) abort();
        *block = list;
        list = block;
    }
    if (path >> 61) g_list = list;
}

__attribute__((always_inline)) static inline void descend(uint64_t path, int depth) {
    path = path * 6364136223846793005U + 1442695040888963407U;
    if (depth)
        steps[(path >> 33) % FUNCTIONS](path, depth - 1);
    else
        allocate(path);
}

/* clang-format off */
#define TIMES_4(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define TIMES_16(X, n) TIMES_4(X, n##0) TIMES_4(X, n##1) TIMES_4(X, n##2) TIMES_4(X, n##3)
#define TIMES_64(X, n) TIMES_16(X, n##0) TIMES_16(X, n##1) TIMES_16(X, n##2) TIMES_16(X, n##3)
#define TIMES_256(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3)
#define TIMES_1024(X, n) TIMES_256(X, n##0) TIMES_256(X, n##1) TIMES_256(X, n##2) TIMES_256(X, n##3)
#ifdef __clang_analyzer__ /* which would take minutes over them all */
#define EACH(X) TIMES_4(X, 1)
#else
#define EACH(X) TIMES_1024(X, 1) TIMES_1024(X, 2) TIMES_1024(X, 3) TIMES_1024(X, 4)
#endif

#define DEFINE(n) static void step_##n(uint64_t path, int depth) { descend(path, depth); calls += (n); }
#define NAME(n) step_##n,
EACH(DEFINE)
static step_fn *steps[FUNCTIONS] = {EACH(NAME)};
/* clang-format on */

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    size_t blocks = strtoul(argv[1], NULL, 10), stacks = strtoul(argv[2], NULL, 10);
    for (size_t stack = 0; stack < stacks; stack++) {
        blocks_per_stack = blocks / stacks + (stack < blocks % stacks);
        descend(stack, DEPTH);
    }
    return sumac_write_snapshot(argv[3], 0);
}
