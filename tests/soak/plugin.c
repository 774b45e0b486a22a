#include <stdlib.h>
#include <string.h>

/* Both make libc or the loader allocate on the plugin's behalf. */
static _Thread_local char *volatile scratch;
static char *name;

__attribute__((constructor)) static void load(void) {
    name = strdup("plugin");
}

__attribute__((destructor)) static void unload(void) {
    free(name);
}

char *plugin_repeat(void *(*allocate)(size_t), char letter) {
    scratch = allocate(100);
    memset(scratch, letter, 99);
    scratch[99] = '\0';
    return scratch;
}
