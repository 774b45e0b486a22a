/* Working out what is wrong with a block or a pointer, once a fast path has found that something
 * is. These only read, and fill in all of a fault but its notice. */
#pragma once

#include "heap/heap.h"
#include "track/fault.h"

/* Whether a block that the heap holds to be in use, live or in the quarantine, is damaged. */
bool inspect_block(struct heap_block block, struct fault *fault);

/* Whether it is wrong to free or resize a pointer that lies in this block. */
bool inspect_pointer(const void *pointer, struct heap_block block, struct fault *fault);

/* What is wrong with freeing a pointer that lies in no block, in the heap's pages or outside. */
void inspect_stray(const void *pointer, bool in_heap, struct fault *fault);
