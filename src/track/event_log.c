#include "track/event_log.h"

#include "os/clock.h"
#include "os/lock.h"
#include "os/map.h"
#include "os/options.h"
#include "track/export/explain.h"
#include "track/export/proc.h"
#include "track/site.h"
#include "track/watch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LINE_MAX_SIZE = 128,
    LONGEST_WAIT_NS = 1000000000, /* so that a crash loses little of a quiet game's log */
};

struct log {
    char path[PATH_MAX]; /* empty until the file has been made */
    char buffer[256 * KB];
    size_t length;
    uint64_t started_ns, written_ns;
    bool unbuffered;
};

static struct os_lock lock;
static struct log *event_log;

void event_log_start(void) {
    if (!*options.event_log) return;
    event_log = os_map_private(sizeof *event_log);
    if (!event_log) {
        os_message("event_log: memory is exhausted, so there will be no log");
        return;
    }
    event_log->started_ns = event_log->written_ns = os_now_ns();
    watch_set(WATCHER_LOG, true);
}

/* System calls, since open and close are points at which a thread can be cancelled. */
static int append_to_file(struct log *log) {
    KEEP_ERRNO();
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_LARGEFILE;
    if (!*log->path) {
        struct text path = text_in(log->path, sizeof log->path);
        export_add_path(&path, options.event_log);
        flags |= O_CREAT | O_TRUNC;
    }
    int file = (int)syscall(SYS_openat, AT_FDCWD, log->path, flags, 0666);
    if (file < 0) return errno;
    int error = os_write_all(file, log->buffer, log->length);
    syscall(SYS_close, file);
    return error;
}

static void write_out(struct log *log) {
    int error = watch_who() & WATCHER_LOG ? append_to_file(log) : 0;
    log->length = 0;
    if (!error) return;
    watch_set(WATCHER_LOG, false);
    os_message("event_log: cannot write %s: %s; the log ends here", log->path, error_text(error));
}

void event_log_add(const struct block *block, uint32_t site, bool allocated) {
    struct log *log = event_log;
    os_lock(&lock);
    uint64_t now = os_now_ns();
    struct text line = text_in(log->buffer + log->length, LINE_MAX_SIZE);
    text_add(&line, "%s\t%" PRIu64 "\t%" PRIu64 "\t0x%" PRIx64 "\t%" PRIu64 "\t%016" PRIx64,
             allocated ? "alloc" : "free", now - log->started_ns, block->number, block->address,
             block->size, site_stack_id(site));
    if (allocated) text_add(&line, "#%u", block->ordinal);
    text_add(&line, "\n");
    log->length += line.length;
    if (log->unbuffered || log->length + LINE_MAX_SIZE > sizeof log->buffer ||
        now - log->written_ns > LONGEST_WAIT_NS) {
        log->written_ns = now;
        write_out(log);
    }
    os_unlock(&lock);
}

void event_log_at_exit(void) {
    if (!event_log || os_in_locked_section()) return;
    os_lock(&lock);
    event_log->unbuffered = true;
    write_out(event_log);
    os_unlock(&lock);
}

void event_log_before_fork(void) {
    os_lock(&lock);
}

void event_log_after_fork(bool in_child) {
    if (event_log && in_child) {
        event_log->length = 0;
        *event_log->path = '\0';
    }
    os_unlock(&lock);
}
