/* Walks a process's live blocks, and adds what each block's header or tag label says. The walk
 * writes nothing and takes no lock. The process may be this one or another, and must not change
 * meanwhile. */
#pragma once

#include "track/view.h"

typedef void block_visitor(const struct block *block, void *context);

/* Visits the heap's live blocks in address order, internal ones too. They do not overlap. A block
 * whose header cannot be recovered is left out. Returns false if some headers are missing. */
bool blocks_walk(const struct tracker_view *view, struct heap_reader *heap, bool with_untracked,
                 block_visitor *visit, void *context);

/* Visits the blocks that the game has registered. False if their tree is damaged. */
bool blocks_walk_registered(const struct tracker_view *view, block_visitor *visit, void *context);

/* For a registered block that is being visited: the address of its registry_details in the subject,
 * or 0. */
static inline uintptr_t blocks_details(const struct block *block) {
    return (uintptr_t)CONTAINER_OF(block, struct registry_entry, block)->details;
}

/* Describes one slot of a span, given whether the heap has it as live. */
enum slot_use { SLOT_UNKNOWN, SLOT_LIVE, SLOT_FREED };
struct slot_contents {
    enum slot_use use;
    struct block block;
    uint32_t free_site; /* of a freed block, or 0 */
};
struct slot_contents blocks_read_slot(const struct tracker_view *view, const struct heap_span *span,
                                      struct heap_block slot, bool is_live);
