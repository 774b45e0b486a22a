/* Checks the records of a snapshot whose sections have been loaded, so that no later code has to
 * check an index or a text offset. */
#pragma once

#include "reader/snapshot.h"

/* Returns the first problem found, or NULL. */
const char *snapshot_check_references(const struct snapshot *snapshot);
