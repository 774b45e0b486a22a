/* Dumps and snapshots that the game saves itself. A file is replaced whole or not at all, and each
 * failure is explained on standard error. */
#pragma once

#include "os/process/registers.h"
#include "snapshot/job.h"

#include <stdbool.h>

struct save_request {
    const char *dump_path;     /* may be NULL */
    const char *snapshot_path; /* may be NULL */
    uint32_t flags;            /* enum control_snapshot_flag */
    bool at_exit;
    bool count;           /* fill in `leaks` even without a dump */
    uintptr_t dead_below; /* if not 0, the calling thread's stack has no roots below this address */

    bool dumped, counted;
    struct subcommand_result leaks;
};

/* Call it on one of the game's threads, which waits while the others keep running. Returns 0 or an
 * errno value. */
int save_files(struct save_request *request);

/* Like save_files. In a signal handler, pass the registers that the signal interrupted. On the
 * control thread, pass NULL. */
int save_files_from(struct save_request *request, const struct saved_registers *registers);

/* Like save_files, in a copy of the process. `job` says what the game's threads were doing. */
int save_for_job(struct save_request *request, const struct snapshot_job *job);

/* Records in `job`, which must have no threads yet, where a signal interrupted the calling
 * thread. */
void save_add_interrupted(struct snapshot_job *job, const struct saved_registers *registers);
