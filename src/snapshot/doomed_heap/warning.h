/* The warning about pointers into a heap that is about to be destroyed. There is no lock. */
#pragma once

#include "heap/heaps.h"

/* Scans a copy of the process, and prints the pointers that no earlier warning has shown. `caller`
 * is the return address of the destroy. It does not change errno. */
void doomed_heap_warn(const struct heap *heap, const void *caller);
