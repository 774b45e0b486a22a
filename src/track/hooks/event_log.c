#include "track/hooks/event_log.h"

#include "config/options.h"
#include "config/process_tree.h"
#include "os/clock.h"
#include "os/files/destination.h"
#include "os/output.h"
#include "os/private_map.h"
#include "track/core/site.h"
#include "track/threads/backlog.h"

#include <inttypes.h>

enum {
    LINE_MAX_SIZE = 128,
    LONGEST_WAIT_NS = 1000000000, /* so that a crash loses little of a quiet game's log */
};

struct log {
    char path[PATH_MAX]; /* empty until the file has been made */
    char buffer[256 * KB];
    size_t length;
    uint64_t started_ns, written_ns, last_ns;
    bool unbuffered;
    _Atomic bool ended; /* relaxed: it publishes nothing */
};

struct event {
    uint64_t time_ns, number, address, size;
    uint32_t site, ordinal;
    bool allocated;
};

static struct backlog backlog;
static struct log *event_log;

bool event_log_start(void) {
    if (!*options.event_log) return false;
    event_log = os_map_private(sizeof *event_log);
    if (event_log)
        event_log->started_ns = event_log->written_ns = os_now_ns();
    else
        os_message("event_log: memory is exhausted, so there will be no log");
    return event_log != NULL;
}

static int append_to_file(struct log *log) {
    KEEP_ERRNO();
    /* A stream may be redirected to a log of the game's, which opening it again would wipe. */
    int stream = destination_descriptor(options.event_log);
    if (stream >= 0) {
        text_copy(log->path, sizeof log->path, options.event_log);
        return os_write_all(stream, log->buffer, log->length);
    }
    int flags = O_WRONLY | O_APPEND | O_NOCTTY;
    if (!*log->path) {
        struct text path = text_in(log->path, sizeof log->path);
        process_add_output_path(&path, options.event_log);
        flags |= O_CREAT | O_TRUNC;
    }
    int file = file_open(log->path, flags);
    if (file < 0) return errno;
    int error = os_write_all(file, log->buffer, log->length);
    file_close(file);
    return error;
}

static void write_out(struct log *log) {
    int error = log->ended ? 0 : append_to_file(log);
    log->length = 0;
    if (!error) return;
    log->ended = true;
    os_message("event_log: cannot write %s: %s; the log ends here", log->path,
               os_error_text(error));
}

static void add_line(const void *item, size_t count, bool is_last) {
    (void)count, (void)is_last;
    const struct event *event = item;
    struct log *log = event_log;
    /* Threads read the clock before their turn comes, and the times in the file must not fall. */
    if (event->time_ns > log->last_ns) log->last_ns = event->time_ns;
    struct text line = text_in(log->buffer + log->length, LINE_MAX_SIZE);
    text_add(&line, "%s\t%" PRIu64 "\t%" PRIu64 "\t0x%" PRIx64 "\t%" PRIu64 "\t%016" PRIx64,
             event->allocated ? "alloc" : "free", log->last_ns - log->started_ns, event->number,
             event->address, event->size, site_stack_id(event->site));
    if (event->allocated) text_add(&line, "#%u", event->ordinal);
    text_add(&line, "\n");
    log->length += line.length;
    if (log->unbuffered || log->length + LINE_MAX_SIZE > sizeof log->buffer ||
        log->last_ns - log->written_ns > LONGEST_WAIT_NS) {
        log->written_ns = log->last_ns;
        write_out(log);
    }
}

bool event_log_add(const struct block *block, uint32_t site, bool allocated) {
    struct event event = {os_now_ns(), block->number,  block->address, block->size,
                          site,        block->ordinal, allocated};
    track_enter();
    bool is_kept = backlog_do(&backlog, add_line, &event, sizeof event, 1);
    track_leave();
    if (!is_kept) os_message("event_log: memory is exhausted, so the log ends here");
    return is_kept && !LOAD_RELAXED(event_log->ended);
}

void event_log_at_exit(void) {
    if (!event_log || os_in_locked_section()) return;
    track_enter();
    if (backlog_lock(&backlog)) {
        event_log->unbuffered = true;
        write_out(event_log);
        os_unlock(&backlog.lock);
    } else {
        os_message(
            "event_log: a thread is stuck in writing the log, so its last lines are missing");
    }
    track_leave();
}

/* The child drops the lines that are waiting, since the parent will write them. */
void event_log_after_fork(void) {
    if (!event_log) return;
    STORE_RELAXED(backlog.waiting, NULL);
    event_log->length = 0;
    *event_log->path = '\0';
}
