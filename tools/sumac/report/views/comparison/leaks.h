/* Which leaks of the old run have gone from the new run, and which remain. A leak counts as gone
 * only if the new run has used the same function enough to show it. A profile shows that a function
 * ran, but not which of its branches did. */
#pragma once

#include "report/views/comparison/functions.h"

/* Adds the change in lost bytes, and the tables of leaks. */
void leaks_compare(struct view *view, const struct comparison *comparison);

/* Every table of a comparison has the same columns: a change, its error, and both amounts. */
struct table *comparison_add_table(struct view *view, const char *key, const char *title,
                                   const char *heading, enum value_unit unit);

/* Adds a total's change to the view's summary and totals. */
void comparison_summarise(struct view *view, const char *name, const char *key,
                          struct change change);
