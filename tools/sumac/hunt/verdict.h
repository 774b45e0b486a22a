/* Gives a hunt's verdict. Only the last SURE_CYCLES cycles count, so the growth from warming up
 * drops out as the user plays on. The first of these that applies is the verdict:
 *
 * - "Too early": there have been fewer than SURE_CYCLES cycles.
 * - "Not sure": tracking was off or sampled during those cycles, or a snapshot is incomplete.
 * - "Found a leak": a row grew in each of those cycles.
 * - "Not sure": a row reached a new high in some of them, or its growth may only be replacing
 *   untracked blocks, or RSS grew where the rows do not look.
 * - "Nothing grows": no row reached a new high. The verdict adds what was lost earlier.
 *
 * A graphics driver's growing buffers are not excused, because a leaked texture looks the same
 * without --gpu. */
#pragma once

#include "report/analysis.h"

/* With 2, a cache that takes two visits to fill would be called a leak. Each extra cycle costs the
 * user another play of the level. */
enum { SURE_CYCLES = 3 };

/* Returns the first row of the ranking that is a leak. If there is none, returns the first row that
 * has lost blocks or is still reaching new highs, or NULL. */
const struct group *verdict_suspect(const struct analysis *analysis);

/* A few sentences, escaped for a terminal. The caller frees them. */
char *verdict_text(const struct analysis *analysis);
