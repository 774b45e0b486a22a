/* A collection's first half: finding the dead. The caller has shut out other threads. */
#pragma once

#include "table.h"

/* Leaves in SET_MARKED the objects that a root leads to, and clears their references to objects
 * that are pending kill. It cannot fail. */
void mark_from_roots(const struct sumac_gc_config *config);
