/* The signal that ended the process in a core file, and the stack of the thread that got it. */
#pragma once

#include "outside/core/contents.h"
#include "snapshot/outside.h"

enum { CRASH_MAX_FRAMES = 128 };

struct crash {
    struct outside_signal signal;
    uintptr_t frames[CRASH_MAX_FRAMES];
};

/* Returns false if the process had no signal, or was only stopped so that a debugger could write
 * the core. Unwinding needs the tables in the modules' files. If this machine lacks those files,
 * the stack may have only its first frame. */
bool crash_read(struct crash *crash, const struct core_notes *notes, struct contents *contents,
                bool is_by_debugger);
