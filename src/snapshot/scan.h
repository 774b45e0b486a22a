/* Reading a subject's blocks, to find what they are, what they point to and what holds them. All
 * but the search for the runtimes' own blocks needs a subject that is still: a copy of this
 * process, or one that is read from outside. */
#pragma once

#include "snapshot/scan/reachability.h"

/* Zero is a scan that has not been run. */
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
    size_t blocks; /* how many the heap has at most, of the kinds that are scanned */
    bool is_still;
};

/* Whether the scan follows pointers, and so wants the untracked blocks too. */
static inline bool scan_follows_pointers(const struct snapshot_job *job, bool is_still) {
    return is_still && (job->flags & (CONTROL_SCAN | CONTROL_ONLY_UNFLAGGED)) == CONTROL_SCAN;
}

/* Does what the job asks for, writes the edges and regions, and says in `process` how it went. */
void scan_run(struct scan *scan, const struct scan_request *request, struct writer *writer,
              struct tables *tables, struct snapshot_process *process);

/* Adds what was found to the record of each of the heap's blocks, in address order. False if the
 * snapshot leaves the block out. */
bool scan_complete_block(struct scan *scan, struct snapshot_block *record);

/* Writes the nodes, and the verdicts of this many blocks. It releases the scan. */
void scan_finish(struct scan *scan, size_t blocks, const struct snapshot_process *process,
                 struct writer *writer);

/* The index in FIRST_WORDS of an object's vtable pointer, or of an address in a module; or else
 * SNAPSHOT_NONE. The subject's layout must have been read. */
uint32_t scan_class_of(const struct subject *subject, struct range object, struct tables *tables);
uint32_t scan_place_of(const struct subject *subject, uintptr_t address, struct tables *tables);
