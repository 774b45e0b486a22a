/* The scan reads a subject's blocks, to find their classes, what they point to and what holds them.
 * It needs a subject that is still: a copy of this process, or a process that is read from outside.
 * Only the search for the runtimes' own blocks works without that.
 *
 * The scan is conservative: any aligned word that looks like a pointer to or into a block counts.
 * So a stale copy of an address can make a lost block look held. A pointer that is compressed, or
 * kept only outside the process, makes a held block look lost. */
#pragma once

#include "snapshot/scan/reachability.h"

/* A scan that has not been run is all zeros. */
struct scan {
    struct inspection inspection;
    struct reachability reachability;
    bool has_verdicts, has_graph;
    bool lists_untracked; /* some untracked node is among the snapshot's blocks */
    uint32_t next_node;   /* for scan_complete_block */
};

struct scan_request {
    struct subject *subject;
    const struct snapshot_job *job;
    struct heap_reader *heap;
    size_t blocks; /* an upper bound on the number of blocks to scan */
    bool is_still;
};

/* Whether the scan follows pointers, and so wants the untracked blocks too. */
static inline bool scan_follows_pointers(const struct snapshot_job *job, bool is_still) {
    return is_still && (job->flags & (CONTROL_SCAN | CONTROL_ONLY_UNFLAGGED)) == CONTROL_SCAN;
}

/* Does what the job asks for, writes the edges and regions, and says in `process` how it went. */
void scan_run(struct scan *scan, const struct scan_request *request, struct writer *writer,
              struct tables *tables, struct snapshot_process *process);

/* Adds the scan's findings to a block's record. Call it for each of the heap's blocks, in address
 * order. False if the snapshot leaves the block out. */
bool scan_complete_block(struct scan *scan, struct snapshot_block *record);

/* Writes the nodes, and the verdicts of this many blocks. It releases the scan. */
void scan_finish(struct scan *scan, size_t blocks, const struct snapshot_process *process,
                 struct writer *writer);

/* Both return an index in the section FIRST_WORDS, or SNAPSHOT_NONE. scan_class_of gives the entry
 * for an object's vtable pointer, and scan_place_of the entry for an address in a module. The
 * subject's layout must have been read. */
uint32_t scan_class_of(const struct subject *subject, struct range object, struct tables *tables);
uint32_t scan_place_of(const struct subject *subject, uintptr_t address, struct tables *tables);
