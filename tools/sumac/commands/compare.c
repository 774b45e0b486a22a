/* sumac compare: shows what has grown or shrunk between two runs. With --fail-over, too much growth
 * sets the exit status. */
#include "commands.h"

#include "commands/report_input.h"
#include "common/messages.h"
#include "common/output.h"
#include "common/text.h"
#include "reader/directory.h"
#include "reader/wrappers.h"

#include <math.h>
#include <stdlib.h>

static void print_doubt(const struct growth *growth, double limit) {
    g_autofree char *range =
        isfinite(growth->most - growth->least)
            ? g_strdup_printf(" (the change is between %s and %s)", change_text(growth->least).text,
                              change_text(growth->most).text)
            : g_strdup("");
    print_message("cannot tell whether %s grew by over %s%s, because %s", growth->name,
                  amount_text(limit).text, range, growth->doubt);
}

/* Returns false if any total grew, or may have grown, by more than `limit`. Sites are not judged,
 * so that renaming a function cannot fail the check. */
static bool passes_gate(const struct view *view, double limit) {
    const struct growth *doubtful = NULL;
    bool has_grown = false;
    for (guint i = 0; i < view->growths->len; i++) {
        const struct growth *growth = &g_array_index(view->growths, struct growth, i);
        if (growth->most > limit && !doubtful) doubtful = growth;
        if (growth->least <= limit) continue;
        print_message("%s grew by %s, which is over %s", growth->name,
                      amount_text(growth->bytes).text, amount_text(limit).text);
        has_grown = true;
    }
    if (doubtful && !has_grown) print_doubt(doubtful, limit);
    return !doubtful;
}

static bool were_tracked(const GPtrArray *snapshots, GError **error) {
    for (guint i = 0; i < snapshots->len; i++) {
        const struct snapshot *snapshot = snapshots->pdata[i];
        if (!snapshot_was_tracked(snapshot->process))
            return fail_with(error,
                             "%s is of a game that was never tracked, so it has no sites to "
                             "compare. 'sumac report --view owners OLD NEW' shows what grew",
                             snapshot->path);
    }
    return true;
}

int compare_command(int argc, char **argv) {
    const struct report_options *options = compare_options_parse(argc, argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!snapshot_paths_add(paths, options->snapshots[0], &error)) return print_error(error);
    guint old_count = paths->len;
    if (!snapshot_paths_add(paths, options->snapshots[1], &error)) return print_error(error);
    g_ptr_array_add(paths, NULL);
    struct report_options of_files = *options;
    of_files.snapshots = (char **)paths->pdata;
    g_auto(ReportInput) input = {0};
    if (!report_input_open(&input, &of_files, false, &error) ||
        !were_tracked(input.snapshots, &error))
        return print_error(error);
    /* report_input_open looked for wrappers only in the first snapshot and the last. */
    if (old_count > 1 && !options->no_auto_skip)
        wrappers_find(input.analysis.snapshots->pdata[old_count - 1]);
    g_autoptr(View) view = view_comparison(&input.analysis, old_count);
    g_autoptr(Output) output = output_open(options->output, &error);
    if (!output) return print_error(error);
    options->format->write_view(view, &options->layout, output_stream(output));
    if (!output_commit(output, &error)) return print_error(error);
    return passes_gate(view, options->fail_over) ? EXIT_SUCCESS : EXIT_FAILURE;
}
