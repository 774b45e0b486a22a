/* Removing from a snapshot the untracked blocks that explain nothing. A game that was flagged late,
 * or is sampled, has far more of those than of the others. */
#pragma once

#include "base/array.h"
#include "format/snapshot.h"

/* The records that refer to blocks by their index. Without a scan there are no verdicts or roots.
 */
struct findings {
    struct array verdicts, roots, previews;
};

/* Counts the untracked blocks in `process`, keeps those on a chain of holders to another kind, and
 * renumbers the findings. Returns how many blocks are left, which is all of them if memory runs
 * out. */
size_t prune_untracked(struct snapshot_block *blocks, size_t count, struct findings *findings,
                       struct snapshot_process *process);
