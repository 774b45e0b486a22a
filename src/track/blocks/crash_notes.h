/* The story of a crash: the signal, the stack, and the blocks that the faulting address and the
 * registers point into. It says only what is so: a register may have nothing to do with the crash.
 * It is for a copy of the process that has taken over the world. */
#pragma once

#include "os/signals/marks.h"
#include "track/blocks/print.h"

enum { CRASH_BLOCKS = 5, CRASH_NOTES = 6 + 3 * CRASH_BLOCKS };

/* The notes point into the rest. */
struct crash_notes {
    struct note notes[CRASH_NOTES];
    struct note_class classes[CRASH_NOTES];
    size_t count;
    char headline[96], sequel[64];
    struct explanation blocks[CRASH_BLOCKS];
    size_t block_count;
};

/* How the calling thread is about to end the process. */
struct ending {
    const struct saved_registers *where;
    const struct crash *signal; /* NULL for a call such as exit */
    bool only_in_abort;         /* the signal ends the process only if abort raised it */
};

/* The crash is the outermost crash signal whose handler the thread is in, or else the ending's own
 * signal. Returns false if there is neither. */
bool crash_notes_find_cause(const struct ending *ending, struct crash *cause);

void crash_notes_write(const struct crash *crash, const struct ending *ending,
                       struct crash_notes *story);
