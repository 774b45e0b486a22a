/* A program on glibc's heap that opens a library with RTLD_DEEPBIND, and goes on with its own heap
 * through a function that it has not called before. */
#include <dlfcn.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    free(malloc(10));
    if (count != 2 || !dlopen(arguments[1], RTLD_NOW | RTLD_DEEPBIND)) return 2;
    for (int i = 0; i < 100; i++) free(calloc(1, 100));
    return 0;
}
