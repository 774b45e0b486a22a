/* What a snapshot is to hold, and what is known of the game's threads. */
#pragma once

#include "base/array.h"
#include "format/control.h"
#include "track/errors/notes.h"

#include <sys/types.h>

struct snapshot_job {
    pid_t game, game_in_proc; /* see proc_process_id */
    uint32_t flags;           /* enum control_snapshot_flag */
    bool at_exit;
    bool needs_no_graph; /* the snapshot is only for a dump or a count */

    /* The thread that asked. Its registers are on its stack, above the stack pointer. The pointers
     * are 0 for the control thread, which holds nothing of the game's. */
    pid_t caller;
    uintptr_t caller_stack_pointer, caller_thread_pointer;

    /* Both callbacks may be NULL. on_stopped runs while the world is stopped, and may add a
     * control_thread to `threads` for each other thread. on_copied runs as soon as the process has
     * been copied. */
    void (*on_stopped)(struct snapshot_job *job);
    void (*on_copied)(struct snapshot_job *job);
    int client;
    struct array threads;

    const struct note *notes;              /* why the snapshot was taken */
    const struct note_class *note_classes; /* one for each note, or NULL */
    size_t note_count;

    bool threads_unseen; /* set by snapshot_take if some thread's registers are unknown */
    bool memory_unseen;  /* set if the copy lacks memory that may hold pointers */
};
