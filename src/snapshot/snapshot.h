/* Takes a snapshot of this process. There are 3 ways:
 *
 * - Usually the world is stopped only while the process is copied, and the copy does the work.
 * - If no copy can be made, the blocks are written with the world stopped, and are not scanned.
 * - For a dump of a game with fewer live blocks than resident OS pages, the blocks are listed with
 *   the world stopped, which is quicker than a copy.
 *
 * Every call needs a descriptor table of its own, so make it in a helper process or on the control
 * thread. */
#pragma once

#include "snapshot/builder.h"
#include "snapshot/own.h"

/* Writes into an empty file in memory. Returns 0 or an errno value. */
int snapshot_take(struct snapshot_job *job, int file);

/* A snapshot with no blocks: only the process, its flags, tags and heaps. */
int snapshot_summarise(int file);

/* A snapshot that holds only diagnostics. Add them with notes_snapshot_add or builder_add_notes. */
struct notes_snapshot {
    struct own_subject own;
    struct snapshot_job job;
    struct builder builder;
};
void notes_snapshot_start(struct notes_snapshot *notes, int file);
void notes_snapshot_add(const struct note *lines, size_t count, void *notes);
int notes_snapshot_finish(struct notes_snapshot *notes);
