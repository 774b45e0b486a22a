/* A game that knows nothing of Sumac. It leaks a block for each line that it reads. */
#include <stdio.h>
#include <stdlib.h>

static void *volatile texture;

int main(void) {
    char line[64];
    puts("ready");
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        texture = malloc(4321); /* LEAK */
        puts("played");
    }
    return 0;
}
