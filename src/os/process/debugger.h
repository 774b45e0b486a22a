/* Stopping for a debugger, and letting one attach. Nothing here allocates, takes a lock or changes
 * errno. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Prints how to attach a debugger, and returns once one has attached. */
void debugger_await(void);

/* Raises SIGTRAP on this thread, which without a debugger ends the program. */
void debugger_trap(void);

/* Like debugger_trap, but harmless if the tracer is no debugger and passes the signal on, as strace
 * does. A debugger finds `mark` in the signal's si_errno, and `value` in its si_value. */
void debugger_break(int mark, void *value);

/* Where Yama lets only an ancestor trace a process, the process may name one other tracer. A crash
 * reporter names its handler, and the kernel cannot be asked who was named. So Sumac watches the
 * game's calls to prctl, and puts the game's choice back after naming a tracer of its own. */

/* Until this is called the game's calls may go unseen, and ptracer_lend does nothing. */
void ptracer_start_watching(void);

/* Call this before the game's own PR_SET_PTRACER. It returns the earlier choice, which the caller
 * should note again if the game's call fails. */
unsigned long ptracer_note(unsigned long tracer);

/* Names another tracer, until ptracer_restore. Returns whether it did. */
bool ptracer_lend(pid_t tracer);
void ptracer_restore(void);
