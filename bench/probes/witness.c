/* Preloaded after the allocator, this appends to $BENCH_WITNESS whether Sumac is tracking and the
 * file that the program's malloc really comes from. The loader only warns of a preload that fails.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

extern bool sumac_is_tracking(void) __attribute__((weak));

/* A program at a fixed address has a stub stand for a function whose address it takes. */
static bool find_owner(const char *name, Dl_info *owner) {
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(dlsym(RTLD_DEFAULT, name), owner, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx != SHN_UNDEF;
}

__attribute__((constructor)) static void name_the_allocator(void) {
    const char *path = getenv("BENCH_WITNESS");
    Dl_info owner;
    if (!path || !(find_owner("malloc", &owner) || find_owner("valloc", &owner))) return;
    char *mode = sumac_is_tracking && sumac_is_tracking() ? "tracked " : "plain ";
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    struct iovec line[] = {
        {mode, strlen(mode)}, {(void *)owner.dli_fname, strlen(owner.dli_fname)}, {"\n", 1}};
    if (file < 0 || writev(file, line, 3) < 0) abort();
    close(file);
}
