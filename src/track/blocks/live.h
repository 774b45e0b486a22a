/* Finds, lists, counts and explains this process's live blocks, whether they are in the heap or
 * were registered by the game. This module has no state of its own. */
#pragma once

#include "track/blocks/explanation.h"
#include "track/core/block.h"

/* Visits the heap's live blocks in address order, internal ones too, and then the registered ones.
 * A block whose header cannot be recovered is left out. The world must be stopped, or this must be
 * a copy of the process made while it was. The visitor must not allocate. Untracked blocks
 * can be visited only in a copy, since stopping the world does not stop their calls. */
void blocks_each(bool with_untracked, void (*visit)(const struct block *block, void *context),
                 void *context);

/* Stops the world to count. */
size_t blocks_count_unflagged(void);

/* Finds the live block that an address lies in. A registered block takes precedence over the heap
 * block around it. Internal and untracked blocks are not found. */
bool blocks_find(const void *address, struct block *block);

/* False if the address is in no live block. */
bool blocks_mark_forever(const void *address);

/* Cheap to get, but exact only while the world is stopped. */
struct block_totals {
    uint64_t allocations; /* how many have been given a number */
    uint64_t live_blocks; /* registered ones too, internal ones not */
    uint64_t live_bytes;
    uint64_t gpu_objects, gpu_bytes; /* not included in live_blocks and live_bytes */
};
void blocks_get_totals(struct block_totals *totals);

/* The heap's bytes in use that are not the game's: those of quarantined and internal blocks. */
size_t blocks_own_bytes(void);

/* Describes what a pointer points into. The process may be running. */
void blocks_explain(const void *pointer, const char *subject, struct explanation *explanation);

/* Prints blocks_explain's description on standard error, for a programmer in a debugger. */
void blocks_print(const void *pointer);
