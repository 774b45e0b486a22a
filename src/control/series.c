#include "control/series.h"

#include "config/process_tree.h"
#include "os/clock.h"
#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/output.h"
#include "os/thread.h"
#include "snapshot/save.h"

#include <limits.h>
#include <string.h>

enum {
    MOST_KEPT = 16, /* snapshots of each series */
    RSS_POLL_MS = 100,
    NAME_SHOWN = 100, /* bytes of the program's name */
};

struct series {
    uint32_t taken, count;
    struct kept {
        uint32_t ordinal; /* in the series */
        uint32_t number;  /* in the file's name */
    } kept[MOST_KEPT + 1];
};

static struct {
    bool is_on;
    struct series by_time, by_size;
    uint32_t last_number;
    uint64_t last_ms;    /* when the wait for the next timed snapshot began */
    uint64_t due_at_rss; /* 0: never */
} self;

bool series_prepare_directory(const char *directory, struct text *why) {
    char buffer[PATH_MAX];
    struct text path = text_in(buffer, sizeof buffer);
    process_add_absolute_path(&path, directory);
    if (file_make_directory(buffer)) return true;
    text_add(why, "cannot save snapshots in %s: %s", directory, os_error_text(errno));
    return false;
}

void series_stop(void) {
    if (self.is_on) memset(&self, 0, sizeof self);
}

bool series_start(void) {
    KEEP_ERRNO();
    series_stop();
    if (!options_ask_for_series() || process_is_launcher(process_is_first())) return false;
    char reason[OPTION_TEXT_MAX];
    struct text why = text_in(reason, sizeof reason);
    if (!series_prepare_directory(options.snapshot_dir, &why))
        return os_message("%s. The game goes on without them; choose another snapshot_dir", reason),
               false;
    self.last_ms = os_coarse_now_ms();
    self.due_at_rss = options.snapshot_at_rss;
    return self.is_on = true;
}

void series_follow(const struct options_change *change) {
    if (OPTIONS_CHANGE_NAMES(change, snapshot_dir))
        self.by_time = self.by_size = (struct series){0};
    if (OPTIONS_CHANGE_NAMES(change, snapshot_every)) self.last_ms = os_coarse_now_ms();
    if (OPTIONS_CHANGE_NAMES(change, snapshot_at_rss)) self.due_at_rss = options.snapshot_at_rss;
    self.is_on |= OPTIONS_CHANGE_NAMES(change, snapshot_dir) ||
                  OPTIONS_CHANGE_NAMES(change, snapshot_every) ||
                  OPTIONS_CHANGE_NAMES(change, snapshot_at_rss);
}

/* A file is named PROGRAM-PID-NUMBER.snap. PROGRAM is taken from the program's file, since the game
 * may change the name that libc keeps. */
static const char *path_of(uint32_t number, char buffer[static PATH_MAX]) {
    static char name[NAME_SHOWN];
    if (!*name) proc_program_path(buffer, PATH_MAX);
    if (!*name) text_copy(name, sizeof name, *buffer ? text_base_name(buffer) : "game");
    struct text path = text_in(buffer, PATH_MAX);
    process_add_absolute_path(&path, options.snapshot_dir);
    text_add(&path, "/%s-%d-%04u.snap", name, os_process_id(), number);
    return buffer;
}

/* Deletes the snapshot whose loss leaves the smallest gap. The first and the newest stay. */
static void thin(struct series *series) {
    char path[PATH_MAX];
    struct kept *kept = series->kept, *end = kept + series->count, *chosen = kept + 1;
    for (struct kept *at = chosen; at + 1 < end; at++)
        if (at[1].ordinal - at[-1].ordinal < chosen[1].ordinal - chosen[-1].ordinal) chosen = at;
    file_delete(path_of(chosen->number, path));
    memmove(chosen, chosen + 1, (size_t)(end - chosen - 1) * sizeof *chosen);
    series->count--;
}

/* In a container, an earlier run may have had the same pid. Its files are left alone. */
static void take(struct series *series) {
    char path[PATH_MAX];
    while (file_exists(path_of(++self.last_number, path))) continue;
    if (save_files_from(&(struct save_request){.snapshot_path = path, .flags = CONTROL_SCAN},
                        NULL) != 0)
        return;
    series->kept[series->count++] = (struct kept){series->taken++, self.last_number};
    if (series->count > MOST_KEPT) thin(series);
}

/* The wait for the next timed snapshot begins when the last one is finished, so that slow snapshots
 * never follow each other without a break. */
int series_step(int most_ms) {
    if (!self.is_on) return most_ms;
    uint64_t resident = self.due_at_rss ? proc_resident_bytes() : 0, every = options.snapshot_every;
    if (resident && resident >= self.due_at_rss) {
        self.due_at_rss = resident + resident / 4;
        take(&self.by_size);
    }
    if (os_coarse_now_ms() - self.last_ms >= every) {
        take(&self.by_time);
        self.last_ms = os_coarse_now_ms();
    }
    uint64_t waited = os_coarse_now_ms() - self.last_ms, wait = every > waited ? every - waited : 0;
    if (self.due_at_rss && wait > RSS_POLL_MS) wait = RSS_POLL_MS;
    return wait < (uint64_t)most_ms ? (int)wait : most_ms;
}
