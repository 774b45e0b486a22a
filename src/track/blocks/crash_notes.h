/* Finding the cause of a crash of this process, and telling its story. It is for a copy of the
 * process that has taken over the world. */
#pragma once

#include "track/blocks/crash_story.h"

/* A crash as the game found it, which it keeps for its core file. By the time that one is written,
 * a handler of the game's may have buried the fault under a signal of its own. */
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

/* The crash is the outermost crash signal whose handler the thread is in, or else the ending's own
 * signal. Returns false if there is neither. */
bool crash_notes_find_cause(const struct ending *ending, struct crash *cause);

void crash_notes_write(const struct crash *crash, const struct ending *ending,
                       struct crash_notes *story);

void crash_notes_record(const struct crash *crash, struct crash_record *record);
