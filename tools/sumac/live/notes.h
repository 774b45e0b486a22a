/* Diagnostics, which reach the command as snapshots that hold only notes. */
#pragma once

#include "common/common.h"

/* Prints them with their stacks. */
bool notes_print(const char *snapshot_path, FILE *out, GError **error);
