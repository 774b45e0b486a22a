/* The end of the process. */
#pragma once

#include "base/base.h"

/* Has libc call `handler` with the exit status, after the destructor or exit handler that is
 * running now. libc may allocate to record it. If libc cannot record it, this calls `handler` at
 * once, with 0. */
void os_at_exit(void (*handler)(int status, void *unused));

/* Has quick_exit call `handler` after those that are registered later. False if libc cannot. */
bool os_at_quick_exit(void (*handler)(void));

/* Ends the process at once, as _exit does. */
_Noreturn void os_exit_now(int status);

/* For an exit handler. The remaining handlers still run, and the process ends with this status. */
_Noreturn void os_change_exit_status(int status);

/* These write out what libc has buffered for the game. os_close_streams leaves every stream
 * unusable. */
void os_flush_stdout(void);
void os_close_streams(void);

/* Aborts. The caller has already printed the reason, so the crash is not explained again. */
_Noreturn void os_abort(void);
