/* Matches the sites of two runs, perhaps of different builds. Lines move and offsets change, so
 * sites are matched by their function and the name of its file. */
#pragma once

#include "report/views.h"

enum side { OLD, NEW, SIDES };

/* Equal for sites that match; for g_free. Sets *is_unnamed if it stands for a whole module. */
char *matching_key(const struct sites *const sites[SIDES], struct origin origin, bool *is_unnamed);

/* Adds advice on each build whose names are missing, while the other has them. */
void matching_warn(const struct sites *const sites[SIDES], GPtrArray *warnings);

/* Adds advice on the modules of one side that have no names, and are not in the other. */
void matching_advise(const struct sites *const sites[SIDES], enum side side, GPtrArray *notes);
