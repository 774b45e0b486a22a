/* sumac report: opens the snapshots, analyses them and writes the chosen format. */
#include "commands.h"

#include "commands/report_input.h"
#include "common/messages.h"
#include "common/output.h"
#include "common/progress.h"
#include "reader/coverage.h"
#include "reader/flag_range.h"
#include "report/dump.h"

#include <stdlib.h>
#include <unistd.h>

static bool apply_contents_options(const struct report_options *options, struct snapshot *snapshot,
                                   GError **error) {
    if (options->hides_contents) snapshot->previews.count = 0;
    return !options->needs_contents || snapshot->process->traits & SNAPSHOT_HAS_CONTENTS ||
           fail_with(error, "%s has no previews; take it with 'sumac snapshot --contents'",
                     snapshot->path);
}

/* Sets the filter's range of allocation numbers, and returns a description of the range. With
 * several snapshots, flagged blocks count too. Otherwise a menu that replaces flagged blocks with
 * new ones would seem to grow. */
static char *choose_scope(const struct report_options *options, struct analysis *analysis,
                          GError **error) {
    const struct snapshot *snapshot = analysis->snapshot;
    if (options->from || options->to)
        return flag_range_select(snapshot, options->from, options->to, &analysis->filter, error);
    if (options->layout.whole_run || analysis_cycles(analysis) || !snapshot->process->flag)
        return g_strdup(snapshot->process->traits & SNAPSHOT_STARTED_LATE
                            ? "allocated since tracking began"
                            : "allocated since the start");
    analysis->filter.after = snapshot->process->flag;
    return g_strdup("allocated since the flag");
}

/* Warns on standard error of missing debug files that make lines wrong or types unknown, because
 * not every format has a place for such advice. */
static void name_missing_files(const struct sites *sites) {
    for (size_t i = 0; i < sites->snapshot->modules.count; i++) {
        g_autoptr(GString) advice = g_string_new(NULL);
        const struct module *module = sites->modules[i];
        if ((module->missing_dwo || module->lacks_types) && module_add_advice(advice, module))
            print_message("%s", advice->str);
    }
}

static void write_report(const struct report_options *options, struct analysis *analysis,
                         FILE *out) {
    /* On a terminal, the progress line would be mixed into the report. */
    bool to_terminal = isatty(fileno(out));
    if (!options->format->write) {
        if (to_terminal) progress_disable();
        dump_write(analysis->sites, &analysis->filter, analysis->suppressions, options->columns,
                   out);
        coverage_print(analysis->snapshot, analysis->filter.after, false);
        dump_explain(analysis->sites, analysis->suppressions);
        return;
    }
    analysis_run(analysis);
    if (to_terminal) progress_disable();
    options->format->write(analysis, &options->layout, out);
    analysis_clear(analysis);
    name_missing_files(analysis->sites);
}

static bool report_owners(const struct report_options *options, const struct analysis *analysis,
                          GError **error) {
    g_autoptr(OwnersView) view = owners_view_new(analysis, &options->layout, error);
    g_autoptr(Output) output = view ? output_open(options->output, error) : NULL;
    if (!output) return false;
    options->format->write_owners(view, &options->layout, output_stream(output));
    name_missing_files(analysis->sites);
    return output_commit(output, error);
}

/* Fails if the snapshots lack the data for the chosen view. `view` stays NULL if the format is
 * written straight from the analysis. */
static bool make_view(const struct report_options *options, const struct analysis *analysis,
                      struct view **view, GError **error) {
    bool is_of_graph = options->shows_owners || options->make_view == view_classes;
    if (is_of_graph && !options->format->write_view)
        return analysis_has_graphs(analysis, options->layout.view, error);
    if (options->has_address)
        *view = view_owners_at(analysis, options->address, error);
    else if (options->make_view)
        *view = options->make_view(analysis, options->layout.whole_run, error);
    return *view || !(options->has_address || options->make_view);
}

static bool report(const struct report_options *options, GError **error) {
    g_auto(ReportInput) input = {0};
    if (!report_input_open(&input, options, true, error) ||
        !apply_contents_options(options, input.snapshots->pdata[input.snapshots->len - 1], error))
        return false;
    struct analysis *analysis = &input.analysis;
    if (!snapshot_was_tracked(analysis->snapshot->process) &&
        !report_options_suit_untracked(analysis->snapshot->path, error))
        return false;
    g_autofree char *scope = choose_scope(options, analysis, error);
    if (!(analysis->scope = scope)) return false;
    if (options->shows_owners && !options->has_address && options->format->write_owners)
        return report_owners(options, analysis, error);
    g_autoptr(View) view = NULL;
    g_autoptr(Output) output =
        make_view(options, analysis, &view, error) ? output_open(options->output, error) : NULL;
    if (!output) return false;
    if (view && options->format->write_view) {
        options->format->write_view(view, &options->layout, output_stream(output));
        name_missing_files(analysis->sites);
    } else {
        write_report(options, analysis, output_stream(output));
        name_unused_patterns(analysis->symbols, analysis->suppressions);
    }
    return output_commit(output, error);
}

int report_command(int argc, char **argv) {
    g_autoptr(GError) error = NULL;
    return report(report_options_parse(argc, argv), &error) ? EXIT_SUCCESS : print_error(error);
}
