/* The table of tags that stats and top show. */
#pragma once

#include "report/snapshot.h"

#define TAGS_HEADING "      LIVE       PEAK     BUDGET  TAG"

/* Its rows, safe for a terminal, with the most live bytes first. */
GPtrArray *tags_rows(const struct snapshot *summary);
