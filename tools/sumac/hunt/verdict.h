/* Says whether a hunt has seen enough. Only the last SURE_CYCLES cycles count, so that warming up
 * drops out as the user plays on. A row that grew in each of them is a leak. If no row reached a
 * new high in any of them, nothing grows. Anything else needs more cycles. */
#pragma once

#include "report/analysis.h"

/* With 2, a cache that takes two visits to fill would be called a leak. Each one more costs the
 * user a level's play. */
enum { SURE_CYCLES = 3 };

/* The first row of the ranking that is a leak, or else that has lost blocks or is still reaching
 * new highs. NULL if there is none. */
const struct group *verdict_suspect(const struct analysis *analysis);

/* A few sentences, escaped for a terminal. The caller frees them. */
char *verdict_text(const struct analysis *analysis);
