/* The largest rises and falls of a timeline, and the sites behind them. */
#pragma once

#include "report/views.h"

struct table *jumps_add_table(struct view *view);

/* The rows of `sites` have steps that count from `points`, and the error of those in a column. */
void jumps_fill(struct table *table, const struct snapshot_point *points, uint32_t count,
                double highest, const struct table *sites, guint error_column);
