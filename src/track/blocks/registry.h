/* Blocks that the game has registered: from its own pools, or resources with no address. They are
 * kept in order of family and address, under a lock that is taken in a critical section. */
#pragma once

#include "track/core/block.h"

/* `family` is NULL for memory. Registering an address again replaces the block that was there. */
void registry_add(const char *family, uint64_t address, uint64_t size, const void *caller);

/* Forgets the blocks that start from `first` to `last`, both included. */
void registry_remove(const char *family, uint64_t first, uint64_t last, const void *caller);

/* The block with the highest start that is not above `address`. Call these two in a critical
 * section. */
bool registry_find_before(const char *interned_family, uint64_t address, struct block *block);
void registry_mark_forever(uint64_t address);

/* The world must be stopped. */
void registry_each(void (*visit)(const struct block *block, void *context), void *context);

void registry_get_totals(uint64_t *blocks, uint64_t *bytes);
