/* Stopping for a debugger. Nothing here allocates or changes errno. */
#pragma once

#include "os/base.h"

/* Whether something is tracing the calling thread. */
bool debugger_is_attached(void);

/* Says how to attach, and returns once something has. */
void debugger_await(void);

/* Raises SIGTRAP on this thread, which without a debugger ends the program. */
void debugger_trap(void);

/* The same, but harmless if the tracer is no debugger and passes the signal on, as strace does. */
void debugger_break(void);
