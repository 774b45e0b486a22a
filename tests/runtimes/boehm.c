/* Threads that use Boehm's collector and malloc until the file "stop" exists. With an argument, it
 * crashes after its first round. */
#define GC_THREADS
#include <gc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct enemy {
    struct enemy *next;
    long health;
};

static long first;
static atomic_int wrong;

static long play_round(void) {
    struct enemy *enemies = NULL;
    for (long i = 0; i < 5000; i++) {
        struct enemy *enemy = GC_MALLOC(sizeof *enemy + i % 200);
        *enemy = (struct enemy){enemies, i};
        enemies = enemy;
        free(malloc(16 + i * 20));
    }
    GC_gcollect();
    long sum = 0;
    /* In incremental mode these writes fault, on pages that the collection has protected. */
    for (struct enemy *enemy = enemies; enemy; enemy = enemy->next) sum += ++enemy->health;
    return sum;
}

static void *play(void *unused) {
    if (play_round() != first) wrong++;
    return unused;
}

int main(int argc, char **argv) {
    GC_INIT();
    first = play_round();
    if (argc > 1) *(volatile char *)strtoul(argv[1], NULL, 0) = 1;
    puts("ready");
    fflush(stdout);
    do {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++)
            if (pthread_create(&threads[i], NULL, play, NULL) != 0) return 1;
        for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    } while (access("stop", F_OK) != 0);
    printf("sum %ld, wrong %d\nincremental %d\n", first, wrong, GC_is_incremental_mode());
    return 0;
}
