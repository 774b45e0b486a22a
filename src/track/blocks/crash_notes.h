/* Finds the cause of a crash of this process, and describes it. Call these functions only in a copy
 * of the process, after take_over_the_world. They take no lock. */
#pragma once

#include "track/blocks/crash_story.h"

/* The first fault of a crash, which the game keeps in memory for its core file. A handler of the
 * game's may end the process with another signal, and the core file would then show only that later
 * signal. */
struct crash_record {
    struct crash crash; /* its signal is 0 if there has been none */
    size_t depth;
    uintptr_t frames[128]; /* in the form of return addresses, innermost first */
};
extern HIDDEN struct crash_record last_crash;

/* How the calling thread is about to end the process. */
struct ending {
    const struct saved_registers *where;
    const struct crash *signal; /* NULL for a call such as exit */
    bool only_in_abort;         /* the signal ends the process only if abort raised it */
};

/* Unwinds from where the process is ending. The cause is the outermost crash signal whose handler
 * is still on the stack, or else ending->signal. So a handler that has returned, jumped out or
 * thrown is not blamed for a later exit. Returns false if there is no cause. */
bool crash_notes_find_cause(const struct ending *ending, struct crash *cause);

void crash_notes_write(const struct crash *crash, const struct ending *ending,
                       struct crash_notes *story);

void crash_notes_record(const struct crash *crash, struct crash_record *record);
