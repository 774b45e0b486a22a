/* Reading the blocks of a snapshot that is being written, to find what they are and what holds
 * them. The world must be stopped. All but the search for the runtimes' own blocks also needs a
 * copy of the process, where memory that would fault reads as zeros. */
#pragma once

#include "snapshot/job.h"
#include "snapshot/tables.h"

/* Whether the section of blocks is to have the untracked ones, since a scan will follow pointers
 * through them. It then removes all that hold no tracked block. */
static inline bool scan_needs_untracked(const struct snapshot_job *job, int copy_error) {
    return !copy_error && (job->flags & (CONTROL_SCAN | CONTROL_ONLY_UNFLAGGED)) == CONTROL_SCAN;
}

/* Completes the section of blocks that has just ended, says in `process` how the scan went, and
 * writes the sections of verdicts, roots and previews. `last_previews` are added to those. */
void scan_blocks(const struct snapshot_job *job, int copy_error, struct writer *writer,
                 struct tables *tables, struct snapshot_process *process,
                 const struct array *last_previews);

/* The index in FIRST_WORDS of an object's vtable pointer, or SNAPSHOT_NONE. */
uint32_t scan_class_of(struct range object, struct tables *tables);

/* The index in FIRST_WORDS of an address in a module, or SNAPSHOT_NONE. */
uint32_t scan_place_of(uintptr_t address, struct tables *tables);
