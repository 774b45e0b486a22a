/* The table of tags that stats and top show. */
#pragma once

#include "reader/snapshot.h"

#define TAGS_HEADING "      LIVE       PEAK     BUDGET  TAG"

/* Returns the rows, escaped for a terminal, with the most live bytes first. */
GPtrArray *tags_rows(const struct snapshot *summary);
