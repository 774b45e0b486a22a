#include "os/options.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Finds NAME= at the start of an entry, in an environment that arrives byte by byte. */
struct search {
    const char *name;
    size_t matched; /* bytes of "NAME=" in this entry, or SIZE_MAX after a mismatch */
    bool found, finished;
};

static void feed(struct search *search, char byte, struct text *value) {
    if (search->found) {
        if (byte) text_add(value, "%c", byte);
        search->finished = !byte;
    } else if (!byte) {
        search->matched = 0;
    } else if (search->matched != SIZE_MAX) {
        char wanted = search->name[search->matched];
        search->found = !wanted && byte == '=';
        search->matched = byte == wanted ? search->matched + 1 : SIZE_MAX;
    }
}

/* Raw calls, because the game may have wrappers of open and read that allocate. */
static bool read_from_kernel(const char *name, struct text *value) {
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/environ", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    struct search search = {.name = name};
    char chunk[512];
    long length;
    while (!search.finished && (length = syscall(SYS_read, file, chunk, sizeof chunk)) > 0)
        for (long i = 0; i < length && !search.finished; i++) feed(&search, chunk[i], value);
    syscall(SYS_close, file);
    return search.found;
}

bool os_environment(const char *name, struct text *value) {
    KEEP_ERRNO();
    if (getauxval(AT_SECURE)) return false;
    if (!environ) return read_from_kernel(name, value);
    /* Not getenv: shells define their own, which does not work this early. */
    size_t length = strlen(name);
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, name, length) != 0 || (*entry)[length] != '=') continue;
        text_add(value, "%s", *entry + length + 1);
        return true;
    }
    return false;
}
