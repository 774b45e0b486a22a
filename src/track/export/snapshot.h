/* Taking a snapshot. The game is held only while the process is copied, and the copy does the
 * work. If no copy can be made, the blocks are written with the game held, and not scanned. For
 * a dump of a game with few blocks for its size, the blocks are listed instead. Every call needs a
 * descriptor table of its own: make it aside or on the control thread. */
#pragma once

#include "format/control.h"
#include "track/export/explain.h"
#include "track/export/tables.h"

#include <sys/types.h>

struct snapshot_job {
    pid_t game;
    uint32_t flags; /* enum control_snapshot_flag */
    bool at_exit;

    /* The thread that asked. Its registers are on its stack, above the stack pointer. */
    pid_t caller;
    uintptr_t caller_stack_pointer, caller_thread_pointer;

    /* May be NULL. The first runs while the game is held, and may add to `threads` the
     * control_thread of others; the second runs as soon as it need be held no longer. */
    void (*on_held)(struct snapshot_job *job);
    void (*on_copied)(struct snapshot_job *job);
    int client;
    struct array threads;

    bool threads_unseen; /* set here: some thread's registers are in neither of the above */
};

/* Writes into an empty file in memory. Returns 0 or an errno value. */
int snapshot_take(struct snapshot_job *job, int file);

/* A snapshot with no blocks: only the process, its flags and its tags. */
int snapshot_summarise(int file);

/* A snapshot that holds only diagnostics. */
struct notes_file {
    struct tables tables;
    struct array notes;
};
void notes_start(struct notes_file *notes);
void notes_add(const struct export_note *lines, size_t count, void *context); /* a notes_file */
int notes_finish(struct notes_file *notes, int file);
