#include "track/export/command.h"

#include "os/options.h"
#include "track/export/array.h"
#include "track/export/aside.h"
#include "track/export/proc.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* As far as from PREFIX/lib/TRIPLET, or from a test in the build tree. */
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

static bool find_command(struct text *path) {
    if (getauxval(AT_SECURE)) return false;
    if (os_environment("SUMAC_COMMAND", path) && path->length) return access(path->data, X_OK) == 0;
    return find_beside_library(path) || find_on_path(path);
}

/* The game's preloads and bundled libraries are not meant for the command. */
static void copy_environment(struct array *copy) {
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, "LD_", 3) != 0 && strncmp(*entry, "SUMAC_OPTIONS=", 14) != 0)
            array_append(copy, entry, 1);
    array_extend(copy, copy->count + 1);
}

enum errand_outcome command_run(const char *const *arguments, int input, int output,
                                struct subcommand_result *result) {
    char program[PATH_MAX];
    struct text path = text_in(program, sizeof program);
    if (!find_command(&path)) return SUBCOMMAND_NO_COMMAND;
    char *words[5] = {program};
    for (size_t i = 0; arguments[i]; i++) words[i + 1] = (char *)arguments[i];

    struct array environment = ARRAY_OF(char *);
    copy_environment(&environment);
    int errors = os_stderr_is_usable() ? STDERR_FILENO : -1;
    int answer = proc_memory_file();
    if (answer >= 0 && !environment.failed)
        aside_execute(words, environment.items, (int[4]){input, output, errors, answer});
    bool done = pread(answer, result, sizeof *result, 0) == sizeof *result;
    proc_close(answer);
    array_release(&environment);
    return done ? SUBCOMMAND_DONE : SUBCOMMAND_FAILED;
}

const char *command_excuse(enum errand_outcome outcome) {
    return outcome == SUBCOMMAND_NO_COMMAND
               ? "the sumac command was not found (put it on PATH, or name it in SUMAC_COMMAND)"
               : "the sumac command failed, or no process could be started for it";
}
