/* Asks each script engine what holds its objects.
 *
 * An engine's walker calls into an interpreter that another thread may have been changing when the
 * process was copied. So the walker runs in a further copy. If that copy crashes or hangs, only the
 * objects that it has not reported yet are lost. */
#pragma once

#include "snapshot/builder.h"

#include <sumac/probe.h>

/* False if there are too many walkers. It takes no lock. */
bool script_objects_add_walker(sumac_script_walker_fn *walker);

/* Writes the section SNAPSHOT_OBJECTS. Call it only in a copy, once the layout has been read. */
void script_objects_write(struct builder *builder);
