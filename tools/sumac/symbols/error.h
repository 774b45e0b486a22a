/* Failures of the file-reading half of the command are GErrors whose message is for the user. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets the error and returns false. */
bool fail_with(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
