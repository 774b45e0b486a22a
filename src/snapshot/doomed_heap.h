/* Warns of pointers into a heap that is about to be destroyed. There is no lock.
 *
 * A stale pointer that is never followed does no harm, so this is only a warning, whatever on_error
 * says. Globals, thread-locals and the live blocks of other heaps are searched. Stacks, registers
 * and the game's own mappings are not. Any aligned word that holds an address in one of the heap's
 * blocks counts.
 *
 * Other threads' thread-locals are found through get_robust_list, so they are not searched in a
 * sandbox that forbids that call. */
#pragma once

#include "heap/heaps.h"

/* Scans a copy of the process, and prints the pointers that no earlier warning has shown. `caller`
 * is the return address of the destroy. Do not call it in a signal handler that interrupted Sumac.
 */
void doomed_heap_warn(struct heap *heap, const void *caller);
