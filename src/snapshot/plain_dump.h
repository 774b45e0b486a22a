/* The dump that the library writes by itself when the command is missing. It has module+offset in
 * place of file and line. */
#pragma once

#include "format/control.h"

/* Writes the dump of a snapshot that this process took, or with an `output` of -1 only counts it.
 * Returns 0 or an errno value. */
int plain_write_dump(int snapshot, int output, struct subcommand_result *totals);
