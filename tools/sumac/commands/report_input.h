/* Opens the snapshots for `sumac report`, `sumac compare` and `sumac hunt`, and checks the options
 * against them. */
#pragma once

#include "commands/report_options.h"

typedef struct report_input {
    GPtrArray *snapshots;
    struct analysis analysis; /* ready for analysis_run once the caller has set `scope` */
} ReportInput;

/* With `sorts`, the snapshots of one run are put in order of age. */
bool report_input_open(struct report_input *input, const struct report_options *options, bool sorts,
                       GError **error);
void report_input_clear(struct report_input *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportInput, report_input_clear)
