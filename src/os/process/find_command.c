#include "os/process/find_command.h"

#include "os/files/proc.h"
#include "os/process/environment.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough to get from PREFIX/lib/TRIPLET to PREFIX, or from a test to the top of its build tree. */
enum { LEVELS_SEARCHED = 4 };

static void note_own_file(const struct mapping *mapping, void *path) {
    uintptr_t own_code = (uintptr_t)note_own_file;
    if (mapping->start <= own_code && own_code < mapping->end) text_add(path, "%s", mapping->name);
}

/* Only someone who could have replaced Sumac's own code may supply the command, since the search
 * passes through directories such as /tmp. */
static bool try_place(struct text *path, uid_t library_owner, const char *directory, size_t length,
                      const char *rest) {
    *path = text_in(path->data, path->capacity);
    text_add(path, "%.*s/%s", (int)length, directory, rest);
    struct stat file, link;
    if (stat(path->data, &file) != 0 || lstat(path->data, &link) != 0) return false;
    bool trusted = link.st_uid == 0 || link.st_uid == geteuid() || link.st_uid == library_owner;
    return trusted && S_ISREG(file.st_mode) && access(path->data, X_OK) == 0;
}

static bool find_beside_library(struct text *path) {
    char own[PATH_MAX];
    struct text own_text = text_in(own, sizeof own);
    proc_each_mapping(note_own_file, &own_text);
    struct stat status;
    uid_t owner = stat(own, &status) == 0 ? status.st_uid : 0;
    for (int level = 0; level < LEVELS_SEARCHED; level++) {
        char *slash = strrchr(own, '/');
        if (!slash) break;
        *slash = '\0';
        if (try_place(path, owner, own, strlen(own), "bin/sumac") ||
            try_place(path, owner, own, strlen(own), "tools/sumac/sumac"))
            return true;
    }
    return false;
}

static bool find_on_path(struct text *path) {
    char list[8 * KB];
    struct text directories = text_in(list, sizeof list);
    os_environment("PATH", &directories);
    text_add(&directories, ":/usr/local/bin:/usr/bin");
    for (const char *at = list; *at; at += strspn(at, ":")) {
        size_t length = strcspn(at, ":");
        if (*at == '/' && try_place(path, 0, at, length, "sumac")) return true;
        at += length;
    }
    return false;
}

bool os_find_command(struct text *path) {
    if (os_is_setuid()) return false;
    if (os_environment("SUMAC_COMMAND", path) && path->length) return access(path->data, X_OK) == 0;
    return find_beside_library(path) || find_on_path(path);
}
