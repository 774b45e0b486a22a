#include "reader/directory.h"

#include "common/messages.h"
#include "common/progress.h"
#include "reader/snapshot.h"

#include <stdio.h>

bool path_is_snapshot(const char *path) {
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file) return false;
    char magic[sizeof SNAPSHOT_MAGIC] = "";
    bool is_snapshot = fread(magic, sizeof magic - 1, 1, file) && !strcmp(magic, SNAPSHOT_MAGIC);
    fclose(file);
    return is_snapshot;
}

bool snapshot_is_of_run(const struct snapshot_process *one, const struct snapshot_process *other) {
    return one->pid == other->pid && one->started_ns == other->started_ns;
}

/* Orders by allocation count first, because the wall clock can be set back. */
int snapshot_compare_ages(const struct snapshot_process *a, const struct snapshot_process *b) {
    if (a->allocations != b->allocations) return a->allocations < b->allocations ? -1 : 1;
    return (a->taken_ns > b->taken_ns) - (a->taken_ns < b->taken_ns);
}

struct entry {
    char *path, *program;
    struct snapshot_process process;
    bool is_an_ending; /* taken at exit, at a crash or when an allocation failed */
};

static void clear_entry(void *pointer) {
    struct entry *entry = pointer;
    g_free(entry->path);
    g_free(entry->program);
}

static int oldest_first(const void *left, const void *right) {
    return snapshot_compare_ages(&((const struct entry *)left)->process,
                                 &((const struct entry *)right)->process);
}

/* A file named *.snap must be a snapshot. Any other file is skipped unless it starts with a
 * snapshot's magic number. */
static bool add_entry(GArray *entries, const char *path, GError **error) {
    if (!g_str_has_suffix(path, ".snap") && !path_is_snapshot(path)) return true;
    progress_show("reading snapshots", 0, 0);
    struct snapshot *snapshot = snapshot_open(path, error);
    if (!snapshot) return false;
    struct entry entry = {
        g_strdup(path), g_path_get_basename(snapshot_text(snapshot, snapshot->process->program)),
        *snapshot->process, snapshot->process->traits & SNAPSHOT_AT_EXIT || snapshot->notes.count};
    g_array_append_val(entries, entry);
    snapshot_free(snapshot);
    return true;
}

/* Returns an entry of the newest run. If other processes ran at the same time, such as a launcher,
 * it chooses the process with the largest RSS. */
static const struct entry *choose_run(const GArray *entries) {
    const struct entry *all = (const struct entry *)entries->data, *newest = all, *chosen = NULL;
    for (guint i = 0; i < entries->len; i++)
        if (all[i].process.taken_ns > newest->process.taken_ns) newest = &all[i];
    for (guint i = 0; i < entries->len; i++)
        if ((&all[i] == newest || all[i].process.taken_ns >= newest->process.started_ns) &&
            (!chosen || all[i].process.resident_bytes > chosen->process.resident_bytes))
            chosen = &all[i];
    return chosen;
}

/* Returns the paths of one run's snapshots. A snapshot from the game's end is left out if there are
 * at least 2 others. By then the game has freed much, or is in the middle of a level, which would
 * spoil a trend. */
static GPtrArray *paths_of_run(const GArray *entries, const struct entry *run,
                               const char *directory) {
    const struct entry *all = (const struct entry *)entries->data;
    guint in_run = 0, in_play = 0;
    for (guint i = 0; i < entries->len; i++) {
        bool is_in_run = snapshot_is_of_run(&all[i].process, &run->process);
        in_run += is_in_run;
        in_play += is_in_run && !all[i].is_an_ending;
    }
    if (in_run < entries->len)
        print_message("%s has snapshots of several processes. Using the %u from %s, pid %u; to "
                      "use others, name their files",
                      directory, in_run, run->program, run->process.pid);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < entries->len; i++) {
        if (!snapshot_is_of_run(&all[i].process, &run->process)) continue;
        if (all[i].is_an_ending && in_play >= 2)
            print_message("%s is from the game's end, and is left out; report on it by itself",
                          all[i].path);
        else
            g_ptr_array_add(paths, g_strdup(all[i].path));
    }
    return paths;
}

static GPtrArray *directory_snapshots(const char *directory, GError **error) {
    g_autoptr(GDir) listing = g_dir_open(directory, 0, error);
    if (!listing) return NULL;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
    g_array_set_clear_func(entries, clear_entry);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        /* A running game may have deleted the file since it was listed. */
        if (*name != '.' && !add_entry(entries, path, error)) {
            if (g_file_test(path, G_FILE_TEST_EXISTS)) return NULL;
            g_clear_error(error);
        }
    }
    if (!entries->len) return fail_with(error, "there are no snapshots in %s", directory), NULL;
    g_array_sort(entries, oldest_first);
    return paths_of_run(entries, choose_run(entries), directory);
}

bool snapshot_paths_add(GPtrArray *paths, const char *operand, GError **error) {
    if (!g_file_test(operand, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(paths, g_strdup(operand));
        return true;
    }
    GPtrArray *inside = directory_snapshots(operand, error);
    if (inside) g_ptr_array_extend_and_steal(paths, inside);
    return inside;
}
