/* Errors and messages for the user. A GError in the command holds a complete message, without the
 * program's name or a final newline. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The exit status for bad arguments. EXIT_FAILURE means that the work itself failed. */
enum { EXIT_USAGE = 2 };

/* Sets the error and returns false. */
bool fail_with(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints "sumac: " and the escaped message on standard error. Line breaks are kept. */
void print_message(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the error's message and returns EXIT_FAILURE. */
int print_error(const GError *error);

/* Prints the message and a pointer to the subcommand's --help, and returns EXIT_USAGE. */
int usage_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
