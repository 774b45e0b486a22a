#include "os/process/environment.h"

#include "os/files/file.h"
#include "os/private_map.h"

#include <string.h>
#include <sys/auxv.h>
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

static bool read_from_kernel(const char *name, struct text *value) {
    int file = file_open("/proc/self/environ", O_RDONLY);
    if (file < 0) return false;
    struct search search = {.name = name};
    char chunk[512];
    long length;
    while (!search.finished && (length = file_read(file, chunk, sizeof chunk)) > 0)
        for (long i = 0; i < length && !search.finished; i++) feed(&search, chunk[i], value);
    file_close(file);
    return search.found;
}

/* Returns the variable's entry in environ, or the NULL that ends the array. getenv and setenv will
 * not do: shells define their own, which do not work this early. */
static char **find_entry(const char *name) {
    char **entry = environ;
    while (*entry && !(text_starts_with(*entry, name) && (*entry)[strlen(name)] == '=')) entry++;
    return entry;
}

bool os_environment(const char *name, struct text *value) {
    KEEP_ERRNO();
    if (os_is_setuid()) return false;
    if (!environ) return read_from_kernel(name, value);
    const char *entry = *find_entry(name);
    if (entry) text_add(value, "%s", entry + strlen(name) + 1);
    return entry != NULL;
}

/* Moves the environment to a longer array, and returns the added entry. */
static char **add_entry(size_t count) {
    char **longer = os_map_private((count + 2) * sizeof *longer);
    if (!longer) return NULL;
    if (count) memcpy(longer, environ, count * sizeof *longer);
    environ = longer;
    return &longer[count];
}

void os_environment_prepend(const char *name, const char *prefix) {
    char **entry = environ ? find_entry(name) : NULL;
    const char *value = entry && *entry ? *entry + strlen(name) + 1 : "";
    /* The array is moved only if it must grow: some programs find the auxiliary vector after it. */
    if (!entry || !*entry) entry = add_entry(entry ? entry - environ : 0);
    size_t size = strlen(name) + strlen(prefix) + strlen(value) + sizeof "=";
    char *buffer = entry ? os_map_private(size) : NULL;
    if (!buffer) return;
    struct text longer = text_in(buffer, size);
    text_add(&longer, "%s=%s%s", name, prefix, value);
    *entry = buffer;
}

void os_environment_copy(struct array *copy, const char *const *prefixes, size_t count) {
    for (char **entry = environ; entry && *entry; entry++) {
        size_t i = 0;
        while (i < count && !text_starts_with(*entry, prefixes[i])) i++;
        if (i == count) array_append(copy, entry, 1);
    }
    array_extend(copy, copy->count + 1);
}

bool os_is_setuid(void) {
    return getauxval(AT_SECURE);
}

unsigned os_user_id(void) {
    return geteuid();
}
