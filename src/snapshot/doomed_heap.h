/* The warning about pointers into a heap that is about to be destroyed. There is no lock. */
#pragma once

#include "heap/heaps.h"

/* Scans a copy of the process, and prints the pointers that no earlier warning has shown. `caller`
 * is the return address of the destroy. Do not call it in a signal handler that interrupted Sumac.
 */
void doomed_heap_warn(struct heap *heap, const void *caller);
