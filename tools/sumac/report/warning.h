/* Warnings that a user must see before trusting a report at all. */
#pragma once

#include "report/analysis.h"

/* Returns sentences that say that RSS grew where the report does not look, or that the snapshots
 * are of different builds. It does not need analysis_run. */
GPtrArray *analysis_warnings(const struct analysis *analysis);

/* Like analysis_warnings, for the views of the graph. Those see untracked blocks too, and match
 * snapshots by name instead of by stack. */
GPtrArray *analysis_warnings_of_graph(const struct analysis *analysis);

/* Prints the warnings on standard error, for a format that has no place for them. */
void analysis_print_warnings(const struct analysis *analysis);
