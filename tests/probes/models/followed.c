/* Reads names of OpenGL functions, and prints how the probe reads the arguments of each that it
 * follows: the name, and then a number of enum argument for each. */
#include "gl/calls.h"

#include <stdio.h>

int main(void) {
    for (char name[128]; scanf("%127s", name) == 1;) {
        const struct followed_call *call = calls_find(name);
        if (!call) continue;
        printf("%s", name);
        for (size_t i = 0; i < MOST_ARGUMENTS; i++) printf(" %d", call->arguments[i]);
        putchar('\n');
    }
    return 0;
}
