/* The other direction: from a line of source to the code made from it. */
#pragma once

#include "symbols/ranges.h"
#include "symbols/symbols.h"

/* The sorted code_ranges of a binary that come from FILE:LINE, code inlined there included. A call
 * is on the line if its return address, less one, is in a range. `file` may be any trailing part
 * of the path. NULL, with the reason, if there are none. The binary's build id, in hex, goes to
 * `build_id` (g_free it) unless that is NULL. */
GArray *symbols_find_line(struct symbols *symbols, const char *binary, const char *file,
                          uint32_t line, char **build_id, GError **error);
