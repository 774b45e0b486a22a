/* The end of the process. */
#pragma once

#include "base/base.h"

/* Calls `handler` with the exit status, after the destructor or exit handler that is running now;
 * or at once, with 0, if libc cannot record it. libc may allocate to record it. */
void os_at_exit(void (*handler)(int status, void *unused));

/* Has quick_exit call `handler` after those that are registered later. False if libc cannot. */
bool os_at_quick_exit(void (*handler)(void));

/* Ends the process at once, as _exit does. */
_Noreturn void os_exit_now(int status);

/* For an exit handler. The remaining handlers still run, and the process ends with this status. */
_Noreturn void os_change_exit_status(int status);

/* Write out what libc has buffered for the game. The second leaves every stream unusable. */
void os_flush_stdout(void);
void os_close_streams(void);

/* For a caller that has printed its reason, which no explanation of the crash then repeats. */
_Noreturn void os_abort(void);
