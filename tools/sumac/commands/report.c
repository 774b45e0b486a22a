/* sumac report: opens the snapshots, analyses them and writes the chosen format. */
#include "commands.h"

#include "commands/report_options.h"
#include "common/messages.h"
#include "common/output.h"
#include "common/progress.h"
#include "reader/coverage.h"
#include "reader/flag_range.h"
#include "report/dump.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_SNAPSHOTS = 1000 };

static bool are_of_one_run(const GPtrArray *snapshots) {
    const struct snapshot_process *first = ((struct snapshot *)snapshots->pdata[0])->process;
    for (guint i = 1; i < snapshots->len; i++) {
        const struct snapshot_process *other = ((struct snapshot *)snapshots->pdata[i])->process;
        if (other->pid != first->pid || other->started_ns != first->started_ns) return false;
    }
    return true;
}

/* Orders by allocation count first, because the wall clock can be set back. */
static int oldest_first(const void *left, const void *right) {
    const struct snapshot_process *a = (*(struct snapshot *const *)left)->process;
    const struct snapshot_process *b = (*(struct snapshot *const *)right)->process;
    if (a->allocations != b->allocations) return a->allocations < b->allocations ? -1 : 1;
    return (a->taken_ns > b->taken_ns) - (a->taken_ns < b->taken_ns);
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

/* Snapshots of one run are sorted by age, since a shell lists 10.snap before 2.snap. */
static GPtrArray *open_snapshots(char **paths, GError **error) {
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new_with_free_func((GDestroyNotify)snapshot_free);
    guint count = g_strv_length(paths);
    if (count > MAX_SNAPSHOTS) {
        fail_with(error, "a report compares at most %d snapshots; give fewer", MAX_SNAPSHOTS);
        return NULL;
    }
    for (guint i = 0; i < count; i++) {
        progress_show("reading snapshots", i, count);
        struct snapshot *snapshot = snapshot_open(paths[i], error);
        if (!snapshot) return NULL;
        g_ptr_array_add(snapshots, snapshot);
        if (!check_is_new(snapshots, snapshot, error)) return NULL;
        if (count > 1) snapshot_release_pages(snapshot);
    }
    if (are_of_one_run(snapshots)) g_ptr_array_sort(snapshots, oldest_first);
    return g_steal_pointer(&snapshots);
}

/* Refuses to overwrite a snapshot, which `sumac report -o *.snap` would do by mistake. */
static bool check_output(const char *path, GError **error) {
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file) return true;
    char magic[sizeof SNAPSHOT_MAGIC] = "";
    bool is_snapshot = fread(magic, sizeof magic - 1, 1, file) && !strcmp(magic, SNAPSHOT_MAGIC);
    fclose(file);
    return !is_snapshot ||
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

static bool apply_contents_options(const struct report_options *options, struct snapshot *snapshot,
                                   GError **error) {
    if (options->hides_contents) snapshot->previews.count = 0;
    return !options->needs_contents || snapshot->process->traits & SNAPSHOT_HAS_CONTENTS ||
           fail_with(error, "%s has no previews; take it with 'sumac snapshot --contents'",
                     snapshot->path);
}

/* Sets the filter's allocation numbers and returns a description of them. With several snapshots,
 * flagged blocks count too; otherwise a menu that replaces flagged blocks with new ones would seem
 * to grow. */
static char *choose_scope(const struct report_options *options, struct analysis *analysis,
                          GError **error) {
    const struct snapshot *snapshot = analysis->snapshot;
    if (options->from || options->to)
        return flag_range_select(snapshot, options->from, options->to, &analysis->filter, error);
    if (options->all || analysis_cycles(analysis) || !snapshot->process->flag)
        return g_strdup(snapshot->process->traits & SNAPSHOT_STARTED_LATE
                            ? "allocated since tracking began"
                            : "allocated since the start");
    analysis->filter.after = snapshot->process->flag;
    return g_strdup("allocated since the flag");
}

/* This makes lines wrong, and not every format has a place for advice. */
static void name_missing_dwo(const struct sites *sites) {
    for (size_t i = 0; i < sites->snapshot->modules.count; i++) {
        g_autoptr(GString) advice = g_string_new(NULL);
        if (sites->modules[i]->missing_dwo && module_add_advice(advice, sites->modules[i]))
            print_message("%s", advice->str);
    }
}

static void write_report(const struct report_options *options, struct analysis *analysis,
                         FILE *out) {
    /* On a terminal, the progress line would be mixed into the report. */
    bool to_terminal = isatty(fileno(out));
    if (!options->format->write) {
        if (to_terminal) progress_disable();
        dump_write(analysis->sites, &analysis->filter, analysis->suppressions, options->ids, out);
        coverage_print(analysis->snapshot, analysis->filter.after, false);
        dump_explain(analysis->sites, analysis->suppressions);
        return;
    }
    analysis_run(analysis, options->by_line);
    if (to_terminal) progress_disable();
    options->format->write(analysis, &options->layout, out);
    analysis_clear(analysis);
    name_missing_dwo(analysis->sites);
}

static bool report(const struct report_options *options, GError **error) {
    g_autoptr(GPtrArray) snapshots = open_snapshots(options->snapshots, error);
    if (!snapshots) return false;
    struct snapshot *last = snapshots->pdata[snapshots->len - 1];
    g_autoptr(Symbols) symbols = symbols_from_arguments(&options->search, options->skip, error);
    g_autoptr(Suppressions) suppressions = suppressions_new();
    if (!symbols || !suppressions_read_all(suppressions, options->suppressions, last, error) ||
        !check_tags(last, options->filter.tags, error) ||
        !apply_contents_options(options, last, error) || !check_output(options->output, error))
        return false;

    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func((GDestroyNotify)sites_free);
    for (guint i = 0; i < snapshots->len; i++)
        g_ptr_array_add(sites, sites_new(snapshots->pdata[i], symbols));
    struct analysis analysis = {.snapshots = sites,
                                .sites = sites->pdata[sites->len - 1],
                                .snapshot = last,
                                .symbols = symbols,
                                .suppressions = suppressions,
                                .filter = options->filter,
                                .one_run = are_of_one_run(snapshots)};
    g_autofree char *scope = choose_scope(options, &analysis, error);
    analysis.scope = scope;
    g_autoptr(Output) output = scope ? output_open(options->output, error) : NULL;
    if (!output) return false;
    write_report(options, &analysis, output_stream(output));
    name_unused_patterns(symbols, suppressions);
    return output_commit(output, error);
}

int report_command(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    return report(report_options_parse(argc, argv), &error) ? EXIT_SUCCESS : print_error(error);
}
