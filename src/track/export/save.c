#include "track/export/save.h"

#include "track/export/aside.h"
#include "track/export/command.h"
#include "track/export/plain.h"
#include "track/export/proc.h"
#include "track/export/snapshot.h"
#include "track/gate.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_LINKS = 40, PATH_SHOWN = 500 /* so that the reason fits on the line */ };

struct saving {
    struct save_request *request;
    struct snapshot_job job;
    bool started;
};

struct destination {
    int file;
    bool borrowed; /* the game's own descriptor */
    char target[PATH_MAX];
    char draft[PATH_MAX]; /* empty when writing directly */
};

/* The game's descriptor that the path names, or -1. */
static int descriptor_named(const char *path) {
    static const char *const prefixes[] = {"/dev/fd/", "/proc/self/fd/"};
    if (!path) return -1;
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) return STDOUT_FILENO;
    if (!strcmp(path, "/dev/stderr")) return STDERR_FILENO;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) != 0) continue;
        const char *digits = path + strlen(prefixes[i]);
        char *end;
        unsigned long number = strtoul(digits, &end, 10);
        if (end > digits && !*end && number < INT_MAX) return (int)number;
    }
    return -1;
}

/* Starts a name in the directory that the target is in. */
static struct text beside(const char *target, char *buffer) {
    const char *slash = strrchr(target, '/');
    struct text name = text_in(buffer, PATH_MAX);
    text_add(&name, "%.*s", slash ? (int)(slash + 1 - target) : 0, target);
    return name;
}

static void follow_links(char *target) {
    char link[PATH_MAX], next[PATH_MAX];
    for (int i = 0; i < MAX_LINKS; i++) {
        proc_read_link(target, link, sizeof link);
        if (!*link) return;
        struct text name = beside(*link == '/' ? "" : target, next);
        text_add(&name, "%s", link);
        strcpy(target, next);
    }
}

static int open_draft(struct destination *to, const char *path, const struct stat *earlier) {
    if (earlier && access(path, W_OK) != 0) return -1;
    strcpy(to->target, path);
    follow_links(to->target);
    int file = -1;
    for (unsigned attempt = 0; file < 0 && (attempt == 0 || errno == EEXIST); attempt++) {
        struct text name = beside(to->target, to->draft);
        text_add(&name, ".sumac-%ld-%u", syscall(SYS_gettid), attempt);
        file = proc_open(to->draft, O_WRONLY | O_CREAT | O_EXCL);
    }
    if (file >= 0 && earlier) fchmod(file, earlier->st_mode & 0777);
    return file;
}

/* A pipe that nobody reads is an error, not a reason to wait. */
static int open_directly(const char *path) {
    int file = proc_open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
    if (file >= 0) fcntl(file, F_SETFL, 0);
    return file;
}

static int open_destination(struct destination *to, const char *path) {
    to->draft[0] = '\0';
    to->file = descriptor_named(path);
    to->borrowed = to->file >= 0;
    if (to->borrowed) return fcntl(to->file, F_GETFD) < 0 ? errno : 0;
    struct stat earlier;
    if (stat(path, &earlier) != 0)
        to->file = errno == ENOENT && *path ? open_draft(to, path, NULL) : -1;
    else
        to->file = S_ISREG(earlier.st_mode) ? open_draft(to, path, &earlier) : open_directly(path);
    return to->file < 0 ? errno : 0;
}

static int close_destination(struct destination *to, int error) {
    if (!to->borrowed && syscall(SYS_close, to->file) != 0 && !error) error = errno;
    if (!to->draft[0]) return error;
    if (!error && rename(to->draft, to->target) != 0) error = errno;
    if (error) unlink(to->draft);
    return error;
}

static int copy_snapshot(struct save_request *request, int snapshot, int output) {
    (void)request;
    char buffer[32 * KB];
    for (off_t at = 0;; at += (off_t)sizeof buffer) {
        ssize_t length = pread(snapshot, buffer, sizeof buffer, at);
        if (length <= 0) return length ? errno : 0;
        int error = os_write_all(output, buffer, (size_t)length);
        if (error) return error;
    }
}

/* `output` is -1 to count only. */
static int finish_dump(struct save_request *request, int snapshot, int output) {
    const char *errand[] = {output < 0 ? SUBCOMMAND_COUNT_LEAKS : SUBCOMMAND_FINISH_DUMP, NULL};
    off_t start = lseek(output, 0, SEEK_CUR);
    enum errand_outcome outcome = command_run(errand, snapshot, output, &request->leaks);
    if (outcome == SUBCOMMAND_DONE) {
        request->counted = true;
        return (int)request->leaks.write_error;
    }
    if (start >= 0 && lseek(output, 0, SEEK_CUR) != start) return EIO;
    os_message("%s, so %sno suppressions apply", command_excuse(outcome),
               output < 0 ? "" : "the dump has module+offset in place of most lines, and ");
    int error = plain_write_dump(snapshot, output, &request->leaks);
    request->counted = !error;
    return error;
}

static int save_to(const char *path, const char *what,
                   int (*write)(struct save_request *request, int snapshot, int output),
                   struct save_request *request, int snapshot) {
    struct destination destination;
    int error = open_destination(&destination, path);
    if (!error) error = close_destination(&destination, write(request, snapshot, destination.file));
    if (error)
        os_message(
            "cannot write the %s to %.*s: %s. Any earlier file is intact; choose another path",
            what, (int)strnlen(path, PATH_SHOWN), path, error_text(error));
    return error;
}

static void complain_of_snapshot(int error) {
    os_message("cannot take a snapshot, so nothing was written: %s", error_text(error));
}

static int save_files(struct save_request *request, int snapshot) {
    int error = 0, dump_error = 0;
    if (request->snapshot_path)
        error = save_to(request->snapshot_path, "snapshot", copy_snapshot, request, snapshot);
    if (request->dump_path)
        dump_error = save_to(request->dump_path, "dump", finish_dump, request, snapshot);
    request->dumped = request->dump_path && !dump_error;
    if (request->count && !request->counted) finish_dump(request, snapshot, -1);
    return error ? error : dump_error;
}

static int save_aside(void *context) {
    struct saving *saving = context;
    saving->started = true;
    int snapshot = proc_memory_file();
    int error = snapshot < 0 ? errno : snapshot_take(&saving->job, snapshot);
    if (error)
        complain_of_snapshot(error);
    else
        error = save_files(saving->request, snapshot);
    proc_close(snapshot);
    return error;
}

int export_save(struct save_request *request) {
    /* Puts the game's registers on the stack, above `saving`, where the scan will find them. */
    __builtin_unwind_init();
    struct saving saving = {
        .request = request,
        .job = {.game = getpid(),
                .flags = request->flags,
                .at_exit = request->at_exit,
                .caller = (pid_t)syscall(SYS_gettid),
                .caller_thread_pointer = (uintptr_t)__builtin_thread_pointer()},
    };
    saving.job.caller_stack_pointer = (uintptr_t)&saving;
    int keep = descriptor_named(request->dump_path);
    if (keep < 0 || keep == STDERR_FILENO) keep = descriptor_named(request->snapshot_path);
    /* Working aside takes a lock, which a signal handler's own thread may hold. */
    int error = gate_is_interrupted() ? EDEADLK : aside_run(save_aside, &saving, keep);
    if (error && !saving.started) complain_of_snapshot(error);
    return error;
}
