/* What a reader must know before trusting a report at all. */
#pragma once

#include "report/analysis.h"

/* Sentences: that resident memory grew where the report does not look, or that the snapshots are of
 * different builds. It does not need analysis_run. */
GPtrArray *analysis_warnings(const struct analysis *analysis);

/* The same for the views of the graph, which see untracked blocks too, and match by name. */
GPtrArray *analysis_warnings_of_graph(const struct analysis *analysis);

/* For a format that has no place for them. */
void analysis_print_warnings(const struct analysis *analysis);
