/* The tables of tags and of heaps that stats and top show. The rows are escaped for a terminal, and
 * the largest is first. */
#pragma once

#include "reader/snapshot.h"

#define TAGS_HEADING "      LIVE       PEAK     BUDGET  TAG"
#define HEAPS_HEADING "    IN USE   IN SPANS       PEAK      LIMIT  HEAP"

GPtrArray *tags_rows(const struct snapshot *summary);

/* If there are more than `most`, the last row is the sum of the rest. */
GPtrArray *heaps_rows(const struct snapshot *summary, guint most);
