/* The story of a crash: the signal, the stack, and the blocks that the faulting address and the
 * registers point into. It says only what is so: a register may have nothing to do with the crash.
 * It is for a copy of the process that has taken over the world. */
#pragma once

#include "os/process/signals.h"
#include "track/blocks/print.h"

enum { CRASH_BLOCKS = 5 };

/* The notes point into the rest. */
struct crash_notes {
    struct note notes[5 + 3 * CRASH_BLOCKS];
    size_t count;
    char headline[96];
    struct explanation blocks[CRASH_BLOCKS];
    size_t block_count;
};

void crash_notes_write(const struct crash *crash, struct crash_notes *story);
