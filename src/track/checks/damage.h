/* Finding out how a block is damaged. It only reads, and has no state. */
#pragma once

#include "heap/heap.h"
#include "track/errors/error.h"

/* For a tracked block that the heap has given out: a live one, or one in the quarantine. If it is
 * damaged, returns true and fills in all of the error but its context. */
bool damage_find(struct heap_block block, struct heap_error *error);
