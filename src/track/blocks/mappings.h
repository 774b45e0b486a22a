/* The game's own anonymous mappings, each with the site that made it. A mapping takes no allocation
 * number, and is not counted as a block. The records are kept in address order under a backlog's
 * lock, so no call waits. No call changes errno. A call from a signal handler that interrupted
 * Sumac does nothing.
 *
 * The game may have unmapped a range by a raw system call, so check a record before trusting it. */
#pragma once

#include "base/base.h"

struct game_mapping {
    uintptr_t start, end;
    uint64_t serial;
    uint64_t number; /* the allocation number that a block made then would have */
    uint64_t flags_before;
    uint32_t site;
    uint8_t tag, state; /* enum block_state */
    bool resized;
};

/* Replaces whatever was recorded in the range. */
void mappings_add(uintptr_t start, size_t size, bool resized, const void *caller);

/* Once a range is unmapped, another thread may map it again at any moment. So call mappings_serial
 * before unmapping, and pass the result to mappings_remove, which leaves later records alone. */
uint64_t mappings_serial(void);
void mappings_remove(uintptr_t start, size_t size, uint64_t serial);

/* The first mapping that ends above the address, or NULL. The world must be stopped. */
const struct game_mapping *mappings_first_above(uintptr_t address);
