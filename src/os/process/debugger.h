/* Stopping for a debugger. Nothing here allocates, takes a lock or changes errno. */
#pragma once

#include "base/base.h"

/* Prints how to attach a debugger, and returns once one has attached. */
void debugger_await(void);

/* Raises SIGTRAP on this thread, which without a debugger ends the program. */
void debugger_trap(void);

/* The same, but harmless if the tracer is no debugger and passes the signal on, as strace does. A
 * debugger finds the arguments in the signal's si_errno and si_value. */
void debugger_break(int mark, void *value);
