/* The other direction: from a line of source to the code made from it. */
#pragma once

#include "symbols/symbols.h"

/* ELF virtual addresses, `end` excluded. A call is on the line if its return address, less one,
 * is in a range. */
struct code_range {
    uint64_t start, end;
};

/* The sorted ranges of a binary that come from FILE:LINE, code inlined there included. `file` may
 * be any trailing part of the path. NULL, with the reason, if there are none. The binary's build
 * id, in hex, goes to `build_id` (g_free it) unless that is NULL. */
GArray *symbols_find_line(struct symbols *symbols, const char *binary, const char *file,
                          uint32_t line, char **build_id, GError **error);
