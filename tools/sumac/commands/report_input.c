#include "commands/report_input.h"

#include "common/messages.h"
#include "common/progress.h"
#include "outside/core.h"
#include "reader/directory.h"
#include "reader/heaps.h"
#include "reader/wrappers.h"

enum { MAX_SNAPSHOTS = 1000, HEAPS_NAMED = 10 };

static bool are_of_one_run(const GPtrArray *snapshots) {
    const struct snapshot_process *first = ((struct snapshot *)snapshots->pdata[0])->process;
    for (guint i = 1; i < snapshots->len; i++)
        if (!snapshot_is_of_run(((struct snapshot *)snapshots->pdata[i])->process, first))
            return false;
    return true;
}

static int oldest_first(const void *left, const void *right) {
    return snapshot_compare_ages((*(struct snapshot *const *)left)->process,
                                 (*(struct snapshot *const *)right)->process);
}

/* A snapshot given twice would be a cycle in which nothing grew, and so would hide every leak. */
static bool check_is_new(const GPtrArray *earlier, const struct snapshot *snapshot,
                         GError **error) {
    for (guint i = 0; i < earlier->len; i++) {
        const struct snapshot *other = earlier->pdata[i];
        if (other != snapshot && !memcmp(other->process, snapshot->process, sizeof *other->process))
            return fail_with(error, "%s and %s are the same snapshot; give it once", other->path,
                             snapshot->path);
    }
    return true;
}

/* A core has all of the game's data, which may be secret. So previews are taken from it only with
 * --contents. */
static struct snapshot *open_snapshot(const char *path, bool needs_contents, GError **error) {
    if (!needs_contents || !path_is_core(path)) return snapshot_open(path, error);
    return snapshot_ask_core(path, (struct question){.flags = CONTROL_SCAN | CONTROL_CONTENTS},
                             &(struct control_reply){0}, error);
}

/* Snapshots of one run are sorted by age, since a shell lists 10.snap before 2.snap.
 * Snapshots of different runs stay in the order in which they were given. */
static GPtrArray *open_snapshots(const struct report_options *options, bool sorts, GError **error) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (char **operand = options->snapshots; *operand; operand++)
        if (!snapshot_paths_add(paths, *operand, error)) return NULL;
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new_with_free_func((GDestroyNotify)snapshot_free);
    guint count = paths->len;
    if (count > MAX_SNAPSHOTS) {
        fail_with(error, "a report compares at most %d snapshots; give fewer", MAX_SNAPSHOTS);
        return NULL;
    }
    for (guint i = 0; i < count; i++) {
        progress_show("reading snapshots", i, count);
        struct snapshot *snapshot = open_snapshot(paths->pdata[i], options->needs_contents, error);
        if (!snapshot) return NULL;
        g_ptr_array_add(snapshots, snapshot);
        if (sorts && !check_is_new(snapshots, snapshot, error)) return NULL;
        if (count > 1) snapshot_release_pages(snapshot);
    }
    if (sorts && are_of_one_run(snapshots)) g_ptr_array_sort(snapshots, oldest_first);
    return g_steal_pointer(&snapshots);
}

/* Refuses to overwrite a snapshot or a core, which `sumac report -o *.snap` would do by mistake. */
static bool check_output(const char *path, GError **error) {
    if (path_is_core(path))
        return fail_with(
            error, "%s is a core file, and is not replaced; give --output another name", path);
    return !path_is_snapshot(path) ||
           fail_with(error, "%s is a snapshot, and is not replaced; give --output another name",
                     path);
}

static bool check_tags(const struct snapshot *snapshot, char **tags, GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < snapshot->tags.count; i++) {
        const char *name = snapshot_text(snapshot, snapshot->tags.at[i].name);
        if (*name) g_ptr_array_add(names, (void *)name);
    }
    g_ptr_array_add(names, NULL);
    for (; tags && *tags; tags++) {
        if (g_strv_contains((const char *const *)names->pdata, *tags)) continue;
        g_autofree char *known = g_strjoinv(", ", (char **)names->pdata);
        return fail_with(error, "%s has no tag \"%s\"; it has %s", snapshot->path, *tags,
                         *known ? known : "none");
    }
    return true;
}

static bool any_has_heap(const GPtrArray *snapshots, const char *name) {
    for (guint i = 0; i < snapshots->len; i++) {
        const struct snapshot *snapshot = snapshots->pdata[i];
        for (uint32_t heap = 0; heap <= snapshot->heaps.count; heap++)
            if (!strcmp(heap_name(snapshot, heap), name)) return true;
    }
    return false;
}

/* A heap may have been destroyed before the last snapshot, so its name may be in any snapshot. */
static bool check_heaps(const GPtrArray *snapshots, char **names, GError **error) {
    while (names && *names && any_has_heap(snapshots, *names)) names++;
    if (!names || !*names) return true;
    const struct snapshot *last = snapshots->pdata[snapshots->len - 1];
    g_autoptr(GArray) sums = heaps_summed(last, HEAPS_NAMED);
    g_autoptr(GString) known = g_string_new(SNAPSHOT_DEFAULT_HEAP);
    for (guint i = 0; i < sums->len; i++) {
        g_autofree char *label = heap_sum_label(&g_array_index(sums, struct heap_sum, i));
        g_string_append_printf(known, ", %s", label);
    }
    return fail_with(error, "%s has no heap \"%s\"; it has %s", last->path, *names, known->str);
}

bool report_input_open(struct report_input *input, const struct report_options *options, bool sorts,
                       GError **error) {
    GPtrArray *snapshots = input->snapshots = open_snapshots(options, sorts, error);
    if (!snapshots) return false;
    struct analysis *analysis = &input->analysis;
    *analysis =
        (struct analysis){.snapshots = g_ptr_array_new_with_free_func((GDestroyNotify)sites_free),
                          .snapshot = snapshots->pdata[snapshots->len - 1],
                          .symbols = symbols_from_arguments(&options->search, options->skip, error),
                          .suppressions = suppressions_new(),
                          .filter = options->filter,
                          .one_run = are_of_one_run(snapshots),
                          .by_line = options->by_line,
                          .keeps_stacks = options->by_stack,
                          .lists_holders = options->lists_holders,
                          .folds = !options->no_fold};
    if (!analysis->symbols ||
        !suppressions_read_all(analysis->suppressions, options->suppressions, analysis->snapshot,
                               error) ||
        !check_tags(analysis->snapshot, options->filter.tags, error) ||
        !check_heaps(snapshots, options->filter.heaps, error) ||
        !check_output(options->output, error))
        return false;
    for (guint i = 0; i < snapshots->len; i++)
        g_ptr_array_add(analysis->snapshots, sites_new(snapshots->pdata[i], analysis->symbols));
    analysis->sites = analysis->snapshots->pdata[snapshots->len - 1];
    if (options->auto_skip || (options->format->write && !options->no_auto_skip)) {
        if (!analysis->one_run) wrappers_find(analysis->snapshots->pdata[0]);
        wrappers_find(analysis->sites);
    }
    return true;
}

void report_input_clear(struct report_input *input) {
    g_clear_pointer(&input->analysis.snapshots, g_ptr_array_unref);
    g_clear_pointer(&input->analysis.suppressions, suppressions_free);
    g_clear_pointer(&input->analysis.symbols, symbols_free);
    g_clear_pointer(&input->snapshots, g_ptr_array_unref);
}
