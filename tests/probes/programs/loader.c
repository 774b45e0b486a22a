/* Takes its arguments in order, and prints what each call returns.
 *
 *   open PATH     loads a library lazily. `global` and `deep` add RTLD_GLOBAL and RTLD_DEEPBIND
 *   call NAME     calls a function of the last library
 *   close         unloads that library, and prints whether it is gone */
#include "kit/require.h"

#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv) {
    void *library = NULL;
    const char *path = NULL;
    for (int i = 1; i < argc; i++) {
        const char *verb = argv[i];
        if (!strcmp(verb, "close")) {
            MUST(library && !dlclose(library));
            puts(dlopen(path, RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "gone");
        } else if (!strcmp(verb, "call")) {
            printf("%d\n", ((int (*)(void))dlsym(library, argv[++i]))());
        } else {
            path = argv[++i];
            int scope = !strcmp(verb, "deep")     ? RTLD_DEEPBIND
                        : !strcmp(verb, "global") ? RTLD_GLOBAL
                                                  : 0;
            library = dlopen(path, RTLD_LAZY | scope);
            if (!library) return puts(dlerror()), 1;
        }
    }
    return 0;
}
