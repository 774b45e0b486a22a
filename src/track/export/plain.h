/* What the library can say by itself, when the command is missing: module+offset for each frame. */
#pragma once

#include "format/control.h"
#include "track/export/explain.h"

/* Writes the dump of a snapshot that this process took, or with an `output` of -1 only counts it.
 * Returns 0 or an errno value. */
int plain_write_dump(int snapshot, int output, struct subcommand_result *totals);

void plain_print_notes(const struct export_note *notes, size_t count);
