/* Checks the records of a snapshot whose sections have been loaded, so that no later code need
 * check an index or a text. */
#pragma once

#include "reader/snapshot.h"

/* Returns what is wrong, or NULL. */
const char *snapshot_check_references(const struct snapshot *snapshot);
