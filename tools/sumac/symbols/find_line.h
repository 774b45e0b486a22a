/* Finds the code that was compiled from a line of source, for --break FILE:LINE. */
#pragma once

#include <glib.h>

/* Returns the sorted code_ranges of the line in `binary`, including code inlined there, or NULL and
 * an error if there are none. A call is on the line if its return address minus 1 is in a range.
 * `file_and_line` must contain a colon. FILE may be any trailing part of the path. */
GArray *find_line(const char *binary, const char *file_and_line, GError **error);

/* Warns if the break `where` is a FILE:LINE that has no code in `program`. Other forms of break are
 * ignored. It is only a warning, because the line may be in a library, or be an allocation macro in
 * a stripped build. */
void warn_if_line_is_missing(const char *program, const char *where);
