/* sumac compare: what has grown from one run to another, and a gate on that. */
#include "commands.h"

#include "commands/report_input.h"
#include "common/messages.h"
#include "common/output.h"
#include "common/text.h"
#include "reader/coverage.h"

#include <math.h>
#include <stdlib.h>

static bool has_gaps(const struct snapshot *snapshot) {
    return snapshot->process->traits & SNAPSHOT_STARTED_LATE ||
           coverage_has_level(snapshot, 0, LEVEL_OFF);
}

/* Totals are judged, and not sites, so that renaming a function fails nothing. */
static bool passes_gate(const struct view *view, double most) {
    static const struct {
        const char *key, *name;
    } judged[] = {{"live_change", "live bytes"},
                  {"peak_change", "the peak"},
                  {"gpu_change", "the bytes on the GPU"},
                  {"frame_bytes_change", "the bytes allocated in a frame"}};
    bool passes = true;
    for (size_t i = 0; i < G_N_ELEMENTS(judged); i++) {
        double change = view_total(view, judged[i].key);
        if (isnan(change) || change <= most) continue;
        print_message("%s grew by %s, which is over %s", judged[i].name, amount_text(change).text,
                      amount_text(most).text);
        passes = false;
    }
    const char *doubt = has_gaps(view->snapshot) ? "the new run was not tracked from start to end"
                        : view->has_wrong_totals
                            ? "filters and suppressions need the symbols of both builds"
                            : NULL;
    if (!passes || isinf(most) || !doubt) return passes;
    print_message("%s, so growth cannot be ruled out", doubt);
    return false;
}

int compare_command(int argc, char **argv) {
    const struct report_options *options = compare_options_parse(argc, argv);
    g_autoptr(GError) error = NULL;
    g_auto(ReportInput) input = {0};
    if (!report_input_open(&input, options, false, &error)) return print_error(error);
    g_autoptr(View) view = view_comparison(&input.analysis);
    g_autoptr(Output) output = output_open(options->output, &error);
    if (!output) return print_error(error);
    options->format->write_view(view, &options->layout, output_stream(output));
    if (!output_commit(output, &error)) return print_error(error);
    return passes_gate(view, options->fail_over) ? EXIT_SUCCESS : EXIT_FAILURE;
}
