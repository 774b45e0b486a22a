/* Output that never allocates, takes no lock, needs little stack and leaves errno alone.
 * Formats know %s %.*s %c %d %u %x %p and %%, the sizes l, ll and z, and a width such as %016llx.
 */
#pragma once

#include "os/base.h"

#include <stdarg.h>

/* A string being built in the caller's buffer. Always terminated; what does not fit is cut. */
struct text {
    char *data;
    size_t capacity;
    size_t length;
};

struct text text_in(char *buffer, size_t capacity);
void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_add_list(struct text *text, const char *format, va_list arguments);

/* Writes everything, retrying after signals. Returns 0 or an errno value. Is no cancellation
 * point, and raises neither SIGPIPE nor SIGXFSZ. */
int os_write_all(int descriptor, const void *data, size_t size);

/* Prints "sumac: " and one line, with control characters shown as '?', to os_open_stderr. */
void os_message(const char *format, ...) PRINTF_LIKE(1, 2);
_Noreturn void os_fatal(const char *format, ...) PRINTF_LIKE(1, 2);

/* Notes which file standard error is. Called at start-up. */
void os_remember_stderr(void);

/* Whether output may go to descriptor 2: it is the file noted at start-up, or a terminal. */
bool os_stderr_is_usable(void);

/* Descriptor 2 if it is usable. Once the game has put a file of its own there, the terminal or file
 * noted at start-up, opened again; -1 if that was a pipe or has gone. */
int os_open_stderr(void);
void os_close_stderr(int descriptor);
