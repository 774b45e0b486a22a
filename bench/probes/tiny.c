/* The least that a program can ask of an allocator. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    char *greeting = malloc(32);
    if (!greeting) return 1;
    snprintf(greeting, 32, "hello");
    puts(greeting);
    free(greeting);
    return 0;
}
