#include "track/export/family.h"

#include "os/map.h"
#include "os/options.h"
#include "track/export/explain.h"
#include "track/export/export.h"

#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define VARIABLE "SUMAC_OPTIONS="

static char starting_directory[PATH_MAX];
static pid_t program_pid; /* of the process that started this program */
static uint64_t started_ns;

uint64_t wall_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

void family_start(void) {
    KEEP_ERRNO();
    program_pid = getpid();
    started_ns = wall_clock_ns();
    if (syscall(SYS_getcwd, starting_directory, sizeof starting_directory) < 0)
        strcpy(starting_directory, ".");
}

void family_after_fork(void) {
    started_ns = wall_clock_ns();
}

uint64_t family_started_ns(void) {
    return started_ns;
}

bool family_is_first(void) {
    return getpid() == (options.first_pid ? options.first_pid : program_pid);
}

bool family_is_fork(void) {
    return getpid() != program_pid;
}

bool export_may_track(void) {
    return options.track_children || !options.first_pid || options.first_pid == getpid();
}

static bool children_need_to_know(void) {
    return !options.track_children || *options.dump_at_exit || *options.snapshot_at_exit ||
           *options.event_log || options.leak_exit_code;
}

/* The variable's entry, made if need be. Not setenv: it would use the heap, and shells replace it.
 * An entry that exists stays where it is, since some programs look for the auxiliary vector
 * behind the environment. */
static char **find_entry(void) {
    size_t count = 0;
    for (; environ && environ[count]; count++)
        if (!strncmp(environ[count], VARIABLE, strlen(VARIABLE))) return &environ[count];
    char **longer = os_map_private((count + 2) * sizeof *longer);
    if (!longer) return NULL;
    if (count) memcpy(longer, environ, count * sizeof *longer);
    longer[count] = VARIABLE;
    environ = longer;
    return &longer[count];
}

void family_tell_children(void) {
    if (options.first_pid || !children_need_to_know()) return;
    char **entry = find_entry();
    if (!entry) return;
    size_t size = strlen(*entry) + sizeof "first_pid=2147483647,";
    char *buffer = os_map_private(size);
    if (!buffer) return;
    struct text longer = text_in(buffer, size);
    text_add(&longer, VARIABLE "first_pid=%d,%s", program_pid, *entry + strlen(VARIABLE));
    *entry = buffer;
}

void family_add_base(struct text *text, const char *path) {
    if (*path != '/') text_add(text, "%s/", starting_directory);
}

void export_add_path(struct text *path, const char *pattern) {
    /* Streams are shared, not overwritten. */
    if (!strcmp(pattern, "-") || (!strncmp(pattern, "/dev/", 5) && !strchr(pattern + 5, '/'))) {
        text_add(path, "%s", pattern);
        return;
    }
    family_add_base(path, pattern);
    bool has_pid = false;
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '%' && at[1] == 'p') {
            text_add(path, "%d", getpid());
            has_pid = true;
            at++;
        } else {
            text_add(path, "%c", *at);
            if (at[0] == '%' && at[1] == '%') at++;
        }
    }
    if (!has_pid && !family_is_first()) text_add(path, ".%d", getpid());
}
