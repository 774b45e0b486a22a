/* Looking inside the blocks of a snapshot that is being written: what they are, and who holds
 * them. All of it needs the heap at rest, and all but the search for the runtimes' own blocks needs
 * a copy of the process, where a fault reads as zeros. */
#pragma once

#include "track/export/layout.h"
#include "track/export/snapshot.h"

/* Completes the section of blocks that has just ended, says in `process` how the scan went, and
 * writes the sections of verdicts, roots and previews. `last_previews` are added to those. */
void inspect_blocks(const struct snapshot_job *job, int copy_error, struct writer *writer,
                    struct tables *tables, struct snapshot_process *process,
                    const struct array *last_previews);

/* The rest is shared by the files that do this work. */
struct inspection {
    const struct snapshot_job *job;
    struct tables *tables;
    struct layout layout;
    struct snapshot_block *blocks; /* mapped from the file */
    size_t count;
    /* The address of each block that is in the heap: those come first, in address order. */
    struct array starts;
    int page_map; /* /proc/self/pagemap, or -1 */
};

/* The index of the block that the address is in, or SNAPSHOT_NONE. */
uint32_t inspect_block_at(const struct inspection *inspection, uintptr_t address);

/* Calls `found` for each aligned word in the range that points into a block. */
typedef void pointer_visitor(uintptr_t holder, uint32_t block, void *context);
void inspect_each_pointer(const struct inspection *inspection, uintptr_t start, uintptr_t end,
                          pointer_visitor *found, void *context);

/* Where the static TLS and libc's own record of a thread lie. */
struct range {
    uintptr_t start, end;
};
struct range inspect_tls_of(uintptr_t thread_pointer);

/* scan.c: fills `verdicts` and `roots`. Returns NULL, or why the result is approximate. */
const char *scan_blocks(const struct inspection *inspection, struct array *verdicts,
                        struct array *roots);

/* runtime_blocks.c: gives blocks the state SNAPSHOT_RUNTIME. False if memory ran out. */
bool mark_runtime_blocks(const struct inspection *inspection);

/* preview.c: adds a snapshot_preview for each block that has or points to text. */
void find_previews(const struct inspection *inspection, struct array *previews);
