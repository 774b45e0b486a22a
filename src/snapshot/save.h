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

/* For one of the game's threads. Returns 0 or an errno value. */
int save_files(struct save_request *request);

/* The same in a signal handler, given the registers that it interrupted, or on the control thread,
 * given NULL. */
int save_files_from(struct save_request *request, const struct saved_registers *registers);

/* The same in a copy of the process, which is told by the job what the game was doing. */
int save_for_job(struct save_request *request, const struct snapshot_job *job);

/* Tells a job with no threads yet where a signal interrupted the calling one. */
void save_add_interrupted(struct snapshot_job *job, const struct saved_registers *registers);
