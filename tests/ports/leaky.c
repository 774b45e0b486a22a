/* Prints its word size and OS page size. Then for each line of input it plays a level, which leaks,
 * and prints "done". It knows nothing of Sumac. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *volatile kept; /* not static: with link-time optimisation, gdb would not find it */

static void on_signal(int signal) {
    kept = malloc(300 + signal - SIGUSR1); /* IN HANDLER */
}

static void *load(void *unused) {
    kept = strdup("a name of 19 bytes"); /* IN THREAD */
    return unused;
}

static void play_level(void) {
    pthread_t loader;
    kept = malloc(256); /* SMALL */
    pthread_create(&loader, NULL, load, NULL);
    pthread_join(loader, NULL);
    kept = realloc(malloc(20 << 20), 30 << 20); /* HUGE */
    raise(SIGUSR1);                             /* RAISE */
    free(malloc(1000));
}

int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    printf("%zu %ld\n", 8 * sizeof(void *), sysconf(_SC_PAGESIZE));
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); puts("done"))
        play_level();
    return 0;
}
