#include "os/files/destination.h"

#include "base/text.h"
#include "os/thread.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, LINK_MAX_LENGTH = sizeof "/proc/thread-self/fd/2147483647" };

int destination_descriptor(const char *path) {
    static const char *const prefixes[] = {"/dev/fd/", "/proc/self/fd/"};
    if (!path) return -1;
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) return STDOUT_FILENO;
    if (!strcmp(path, "/dev/stderr")) return STDERR_FILENO;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!text_starts_with(path, prefixes[i])) continue;
        const char *digits = path + strlen(prefixes[i]);
        const char *end;
        uint64_t number = text_number(digits, 10, &end);
        if (end > digits && !*end && number < INT_MAX) return (int)number;
    }
    return -1;
}

/* Starts a name in the directory that the target is in. */
static struct text beside(const char *target, char *buffer) {
    struct text name = text_in(buffer, PATH_MAX);
    text_add(&name, "%.*s", (int)(text_base_name(target) - target), target);
    return name;
}

static void follow_links(char *target) {
    char link[PATH_MAX], next[PATH_MAX];
    for (int i = 0; i < MAX_LINKS; i++) {
        file_read_link(target, link, sizeof link);
        if (!*link) return;
        struct text name = beside(*link == '/' ? "" : target, next);
        text_add(&name, "%s", link);
        strcpy(target, next);
    }
}

static const char *link_to(int file, char buffer[static LINK_MAX_LENGTH]) {
    struct text name = text_in(buffer, LINK_MAX_LENGTH);
    text_add(&name, "/proc/thread-self/fd/%d", file);
    return buffer;
}

/* Opens a file that has no name yet, in the target's directory. Returns -1 if the file system has
 * no such files, or if there is no /proc through which to name the file later. */
static int open_nameless(struct destination *to) {
    char link[LINK_MAX_LENGTH];
    struct text name = beside(to->target, to->temporary);
    text_add(&name, ".");
    int file = file_open(to->temporary, O_WRONLY | O_TMPFILE);
    if (file < 0 || access(link_to(file, link), F_OK) == 0) return file;
    file_close(file);
    return -1;
}

/* Gives a temporary name to the file `nameless`, or creates a file under such a name if `nameless`
 * is -1. Returns the file, or -1. */
static int name_temporary(struct destination *to, int nameless) {
    char link[LINK_MAX_LENGTH];
    int file = -1;
    for (unsigned attempt = 0; file < 0 && (attempt == 0 || errno == EEXIST); attempt++) {
        struct text name = beside(to->target, to->temporary);
        text_add(&name, ".sumac-%d-%u", os_this_thread().thread, attempt);
        if (nameless < 0)
            file = file_open(to->temporary, O_WRONLY | O_CREAT | O_EXCL);
        else if (linkat(AT_FDCWD, link_to(nameless, link), AT_FDCWD, to->temporary,
                        AT_SYMLINK_FOLLOW) == 0)
            file = nameless;
    }
    if (file < 0) to->temporary[0] = '\0';
    return file;
}

static int open_temporary(struct destination *to, const char *path, const struct stat *earlier) {
    if (earlier && access(path, W_OK) != 0) return -1;
    strcpy(to->target, path);
    follow_links(to->target);
    int file = open_nameless(to);
    to->is_nameless = file >= 0;
    if (file < 0) file = name_temporary(to, -1);
    if (file >= 0 && earlier) fchmod(file, earlier->st_mode & 0777);
    return file;
}

/* A pipe that nobody reads is an error, not a reason to wait. */
static int open_directly(const char *path) {
    int file = file_open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
    if (file >= 0) fcntl(file, F_SETFL, 0);
    return file;
}

int destination_open(struct destination *to, const char *path) {
    to->temporary[0] = '\0';
    to->is_nameless = false;
    to->file = destination_descriptor(path);
    to->borrowed = to->file >= 0;
    if (to->borrowed) return fcntl(to->file, F_GETFD) < 0 ? errno : 0;
    struct stat earlier;
    if (stat(path, &earlier) != 0)
        to->file = errno == ENOENT && *path ? open_temporary(to, path, NULL) : -1;
    else
        to->file =
            S_ISREG(earlier.st_mode) ? open_temporary(to, path, &earlier) : open_directly(path);
    return to->file < 0 ? errno : 0;
}

int destination_close(struct destination *to, int error) {
    if (error && to->is_nameless) to->temporary[0] = '\0';
    if (!error && to->is_nameless && name_temporary(to, to->file) < 0) error = errno;
    int close_error = to->borrowed ? 0 : file_close(to->file);
    if (!error) error = close_error;
    if (!to->temporary[0]) return error;
    if (!error && rename(to->temporary, to->target) != 0) error = errno;
    if (error) unlink(to->temporary);
    return error;
}
