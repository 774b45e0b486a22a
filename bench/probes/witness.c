/* Preloaded after the allocator, this appends to $BENCH_WITNESS the file that the program's malloc
 * really comes from. The loader only warns of a preload that fails. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

__attribute__((constructor)) static void name_the_allocator(void) {
    const char *path = getenv("BENCH_WITNESS");
    Dl_info owner;
    if (!path || !dladdr(dlsym(RTLD_DEFAULT, "malloc"), &owner)) return;
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    struct iovec line[] = {{(void *)owner.dli_fname, strlen(owner.dli_fname)}, {"\n", 1}};
    if (file < 0 || writev(file, line, 2) < 0) abort();
    close(file);
}
