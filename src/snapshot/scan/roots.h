/* The roots of the scan: every place outside the heap in which the game may keep a pointer. */
#pragma once

#include "snapshot/scan/pointers.h"

struct root_visitor {
    /* For each pointer to a block. The root's place is not filled in. */
    void (*found)(struct snapshot_root root, uintptr_t address, uint32_t block, void *context);
    /* After each kind of root. The kinds that say most about a block come first. */
    void (*end_of_kind)(void *context);
    void *context;
};

enum roots_outcome { ROOTS_COMPLETE, ROOTS_SKIPPED_RESERVATION, ROOTS_NO_MEMORY };
enum roots_outcome roots_each(const struct inspection *inspection, struct root_visitor visitor);

/* Only the globals and the thread-locals. `end_of_kind` may be NULL. False if memory runs out. */
bool roots_each_variable(const struct inspection *inspection, struct root_visitor visitor);
