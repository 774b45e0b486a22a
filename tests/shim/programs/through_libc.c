/* A program that names nothing of Sumac's, not even malloc, so that a linker sees no use for it.
 * Prints the file that libc gets its blocks from. */
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    Dl_info owner;
    return !dladdr(dlsym(RTLD_DEFAULT, "malloc"), &owner) || puts(owner.dli_fname) < 0;
}
