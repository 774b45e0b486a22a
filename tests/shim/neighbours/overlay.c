/* Wraps dlsym as overlays do, so that RTLD_NEXT is looked up from here and not from the caller. */
#include <dlfcn.h>
#include <stddef.h>

void *dlsym(void *handle, const char *name) {
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.0"};
    __typeof__(dlsym) *real = NULL;
    for (size_t i = 0; !real && i < sizeof versions / sizeof *versions; i++)
        real = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    void *volatile found = real ? real(handle, name) : NULL; /* volatile: no tail call */
    return found;
}
