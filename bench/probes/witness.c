/* Preloaded after the allocator, this appends to $BENCH_WITNESS whether Sumac is tracking and the
 * file that the program's malloc really comes from. The loader only warns of a preload that fails.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

extern bool sumac_is_tracking(void) __attribute__((weak));

__attribute__((constructor)) static void name_the_allocator(void) {
    const char *path = getenv("BENCH_WITNESS");
    Dl_info owner;
    if (!path || !dladdr(dlsym(RTLD_DEFAULT, "malloc"), &owner)) return;
    char *mode = sumac_is_tracking && sumac_is_tracking() ? "tracked " : "plain ";
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    struct iovec line[] = {
        {mode, strlen(mode)}, {(void *)owner.dli_fname, strlen(owner.dli_fname)}, {"\n", 1}};
    if (file < 0 || writev(file, line, 3) < 0) abort();
    close(file);
}
