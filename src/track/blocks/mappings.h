/* The game's own anonymous mappings, each with the site that made it. They take no allocation
 * number, and are in no count. They are kept in address order, under the lock of a
 * backlog, so no call waits. No call changes errno, and one that has interrupted Sumac does
 * nothing.
 *
 * A range may have been unmapped behind libc's back, so check a record before trusting it. */
#pragma once

#include "base/base.h"

struct game_mapping {
    uintptr_t start, end;
    uint64_t serial;
    uint64_t number; /* where it comes among allocations and flags, as a block's would */
    uint64_t flags_before;
    uint32_t site;
    uint8_t tag, state; /* enum block_state */
    bool resized;
};

/* Replaces whatever was recorded in the range. */
void mappings_add(uintptr_t start, size_t size, bool resized, const void *caller);

/* Once a range is unmapped, another thread may map it again at any moment. So read the serial
 * before unmapping, and only what was recorded by then is forgotten. */
uint64_t mappings_serial(void);
void mappings_remove(uintptr_t start, size_t size, uint64_t serial);

/* The first that ends above the address, or NULL. The world must be stopped. */
const struct game_mapping *mappings_first_above(uintptr_t address);
