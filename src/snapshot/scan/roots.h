/* The roots of the scan: every place outside the heap in which the game may keep a pointer. They
 * are searched in this order, which puts first the kinds that say most about a block:
 *
 * - Globals, the program's before its libraries'.
 * - Thread-local variables.
 * - Kept blocks: those that are forever, internal or a runtime's own.
 * - Stacks, above the stack pointer.
 * - Registers.
 * - Every other mapping that is writable, or anonymous and readable, except devices and single
 *   mappings of over 64 GB.
 *
 * Nothing of Sumac's own is a root. On x86, neither is a stack that libc keeps from an ended
 * thread. */
#pragma once

#include "snapshot/scan/pointers.h"

/* A stretch of memory that holds roots. `start` is 0 for a thread's registers, and for the kept
 * blocks. */
struct root_area {
    struct snapshot_root root; /* its place is not filled in */
    uintptr_t start, thread_pointer;
    uint32_t serial; /* from 1; it changes from each area to the next */
};

/* Called for each pointer from a root to a node. */
typedef void root_visitor(const struct root_area *area, struct pointer pointer, void *context);

/* The root as a snapshot records it, for an address in the area. */
struct snapshot_root roots_place(const struct inspection *inspection, const struct root_area *area,
                                 uintptr_t address);

enum roots_outcome { ROOTS_COMPLETE, ROOTS_SKIPPED_RESERVATION, ROOTS_NO_MEMORY };
enum roots_outcome roots_each(struct inspection *inspection, root_visitor *found, void *context);

/* Only the globals and the thread-locals. False if memory runs out. */
bool roots_each_variable(struct inspection *inspection, root_visitor *found, void *context);
