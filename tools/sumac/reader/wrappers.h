/* Finds a game's allocation wrappers from what they do: many callers come through one call, and the
 * size depends on the caller. docs/report.md gives the rule. */
#pragma once

#include "reader/sites.h"

/* Adds the snapshot's wrappers to its symbols, so that sites are past them from now on. */
void wrappers_find(const struct sites *sites);

/* Whether the frame's function is small enough to be a wrapper that has few callers. Code that was
 * inlined has no size of its own, and is taken to be small. */
bool frame_is_small(const struct frame *frame);

/* Of struct wrapper, the busiest first. */
GPtrArray *wrappers_list(const struct symbols *symbols);

/* Appends the wrapper's function, or MODULE+0xOFFSET; either can be given to --skip. */
void wrapper_add_name(GString *text, const struct wrapper *wrapper);

/* Adds a sentence that names them, if there are any. */
void wrappers_add_note(GPtrArray *notes, const struct symbols *symbols);

/* The same on standard error. */
void wrappers_print_note(const struct symbols *symbols);
