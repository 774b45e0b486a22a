/* The roots of the scan: every place outside the heap in which the game may keep a pointer. */
#pragma once

#include "snapshot/scan/pointers.h"

/* A stretch of such memory. The registers of a thread, and the kept blocks, start at 0. */
struct root_area {
    struct snapshot_root root; /* its place is not filled in */
    uintptr_t start, thread_pointer;
    uint32_t serial; /* from 1; it changes from each area to the next */
};

/* Called for each pointer to a node. The kinds that say most about a block come first. */
typedef void root_visitor(const struct root_area *area, struct pointer pointer, void *context);

/* The root as a snapshot records it, for an address in the area. */
struct snapshot_root roots_place(const struct inspection *inspection, const struct root_area *area,
                                 uintptr_t address);

enum roots_outcome { ROOTS_COMPLETE, ROOTS_SKIPPED_RESERVATION, ROOTS_NO_MEMORY };
enum roots_outcome roots_each(struct inspection *inspection, root_visitor *found, void *context);

/* Only the globals and the thread-locals. False if memory runs out. */
bool roots_each_variable(struct inspection *inspection, root_visitor *found, void *context);
