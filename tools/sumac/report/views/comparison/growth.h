/* The game's totals in two runs, and how much they can have grown. */
#pragma once

#include "report/views/comparison/matching.h"
#include "report/views/comparison/measures.h"

struct change {
    double amounts[SIDES];
    double error; /* of their difference */
};

struct change change_of_total(const struct measures runs[SIDES], enum measure measure);

/* Whether tracking began late, or was off for a while. */
bool was_tracked_in_part(const struct snapshot *snapshot);

/* What a gate may conclude. `doubt`, unless it is NULL, says why nothing can be. */
struct growth growth_of(const struct measures runs[SIDES], enum measure measure, const char *name,
                        const char *doubt);
