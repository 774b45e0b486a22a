/* Threads replace the blocks of one table for ever, so that a snapshot meets them anywhere in the
 * heap's code. Every slot has a live block at every moment, and each thread has at most one more.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sumac/sumac.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { SLOTS = 3000, THREADS = 4 };

void *_Atomic table[SLOTS];
static sumac_heap *level;

static void *make_block(unsigned *seed) {
    unsigned dice = (unsigned)rand_r(seed);
    size_t size = 1 + dice / 1024 % (dice % 512 == 0 ? 900000 : dice % 32 == 0 ? 20000 : 200);
    return dice % 5 ? malloc(size) : sumac_heap_alloc(level, size);
}

static void *churn(void *number) {
    unsigned seed = (unsigned)(uintptr_t)number;
    if (seed == 1) sumac_set_tag(sumac_tag_named("churn"));
    for (;;) free(atomic_exchange(&table[rand_r(&seed) % SLOTS], make_block(&seed)));
    return NULL;
}

int main(void) {
    unsigned seed = 0;
    level = sumac_heap_create("level");
    for (size_t i = 0; i < SLOTS; i++) table[i] = make_block(&seed);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (uintptr_t i = 1; i <= THREADS; i++)
        if (pthread_create(&(pthread_t){0}, NULL, churn, (void *)i) != 0) abort();
    dprintf(STDOUT_FILENO, "%zu\n", (size_t)table);
    for (;;) pause();
}
