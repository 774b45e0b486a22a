/* The tables of tags and heaps that `sumac stats` and `sumac top` show. The rows are escaped for a
 * terminal, and the largest comes first. */
#pragma once

#include "reader/snapshot.h"

#define TAGS_HEADING "      LIVE       PEAK     BUDGET  TAG"
#define HEAPS_HEADING "    IN USE   IN SPANS       PEAK      LIMIT  HEAP"

GPtrArray *tags_rows(const struct snapshot *summary);

/* Returns at most `most` rows. If there are more heaps than that, the last row sums the rest. */
GPtrArray *heaps_rows(const struct snapshot *summary, guint most);
