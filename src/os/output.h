/* Writing from inside someone else's process. Nothing here allocates, takes a lock, changes errno
 * or is a cancellation point. */
#pragma once

#include "base/text.h"

/* Writes everything, retrying after signals. Returns 0 or an errno value. It raises neither SIGPIPE
 * nor SIGXFSZ. */
int os_write_all(int descriptor, const void *data, size_t size);

/* Prints "sumac: " and one line, with control characters shown as '?', to os_open_stderr. */
void os_message(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void os_fatal(const char *format, ...) PRINTF_LIKE(1, 2);

/* What strerror says in English. strerror itself uses the locale, which allocates. */
const char *os_error_text(int error);

/* Notes which file standard error is. Called at start-up. */
void os_remember_stderr(void);

/* Whether output may go to descriptor 2: it is the file noted at start-up, or a terminal. */
bool os_stderr_is_usable(void);

/* Returns descriptor 2 if it is usable. Otherwise this opens the terminal, file or pipe that was
 * noted at start-up again, and returns -1 if that has gone. A pipe has gone once the game has
 * replaced its own descriptor 2. */
int os_open_stderr(void);
void os_close_stderr(int descriptor);

/* Whether a message would go out now, and not wait for a reader. */
bool os_stderr_has_room(void);
