#include "hunt/marks.h"

#include "client/save.h"
#include "common/messages.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_is_empty(const char *directory, GError **error) {
    g_autoptr(GDir) entries = g_dir_open(directory, 0, error);
    return entries &&
           (!g_dir_read_name(entries) ||
            fail_with(error, "%s has files in it already; name a new directory", directory));
}

bool marks_open(struct marks *marks, const char *directory, GError **error) {
    *marks = (struct marks){.paths = g_ptr_array_new_with_free_func(g_free)};
    for (unsigned number = 1;; number++) {
        g_free(marks->directory);
        marks->directory = !directory          ? g_strdup_printf("sumac-hunt-%u", number)
                           : *directory == '-' ? g_strconcat("./", directory, NULL)
                                               : g_strdup(directory);
        if (mkdir(marks->directory, 0777) == 0) return marks->made_directory = true;
        if (errno != EEXIST)
            return fail_with(error, "cannot make %s: %s. Choose another place with --output.",
                             marks->directory, g_strerror(errno));
        if (directory) return check_is_empty(marks->directory, error);
    }
}

static uint64_t blocks_made(const struct snapshot_process *process) {
    return process->allocations - process->unused_numbers;
}

/* Refuses a snapshot of another run, or of a game that has allocated nothing since the last mark.
 * An empty cycle would hide every leak, since nothing grew in it. At the levels off and sample,
 * allocations are not all counted, so the cycle is accepted. */
static bool check_ends_cycle(const struct marks *marks, const struct snapshot_process *process,
                             GError **error) {
    if (!marks->paths->len) return true;
    if (process->started_ns != marks->last.started_ns)
        return fail_with(error, "the game has started afresh, so its memory cannot be compared "
                                "with the earlier marks. Start another hunt.");
    return blocks_made(process) != blocks_made(&marks->last) ||
           process->levels_since_flag & (1 << LEVEL_OFF | 1 << LEVEL_SAMPLE) ||
           fail_with(error,
                     "process %u has allocated nothing since the last mark. Play a cycle first.",
                     process->pid);
}

bool marks_add(struct marks *marks, pid_t game, uint32_t flags, GError **error) {
    guint number = marks->paths->len + 1;
    g_autofree char *path = g_strdup_printf("%s/mark-%u.snap", marks->directory, number);
    g_autofree char *summary = save_snapshot((struct game){.pid = game}, flags, path, error);
    if (!summary) return false;
    g_autoptr(Snapshot) snapshot = snapshot_open(path, error);
    if (!snapshot || !check_ends_cycle(marks, snapshot->process, error)) {
        unlink(path);
        return false;
    }
    marks->last = *snapshot->process;
    g_ptr_array_add(marks->paths, g_steal_pointer(&path));
    /* If the game has ended since the snapshot, the mark stands without its flag. */
    g_autofree char *label = g_strdup_printf("mark-%u", number);
    g_auto(Response) response = {0};
    request_send(game, (struct request){.command = CONTROL_FLAG, .label = label}, &response, NULL);
    return true;
}

void marks_close(struct marks *marks) {
    if (marks->made_directory) rmdir(marks->directory);
    g_free(marks->directory);
    g_ptr_array_unref(marks->paths);
}
