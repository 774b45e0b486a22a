/* Finds a game's allocation wrappers from what they do: many callers come through one call, and the
 * size depends on the caller. This needs no names, so it works on a stripped game too.
 *
 * A function is taken for a wrapper if its allocating line is reached:
 *
 * - from 32 or more calling lines, which ask for 16 or more different sizes; or
 * - from 8 or more lines with 4 or more sizes, if the function has at most 320 bytes of code.
 *
 * A calling line counts with the smallest size that it asked for. A small function also counts if
 * one of its callers passes either test. The rule finds Doom's Z_Malloc, Godot's allocator and, in
 * stripped C++, the standard containers. It is only a guess, so reports name the wrappers that they
 * looked past. */
#pragma once

#include "reader/sites.h"

/* Adds the snapshot's wrappers to `sites->symbols`. From then on, a block's site is the first frame
 * outside them. */
void wrappers_find(const struct sites *sites);

/* Whether the frame's function is small enough to be a wrapper with few callers. An inlined
 * function has no size of its own, and counts as small. */
bool frame_is_small(const struct frame *frame);

/* Returns an array of pointers to struct wrapper, with the one in the most stacks first. */
GPtrArray *wrappers_list(const struct symbols *symbols);

/* Appends the wrapper's function, or MODULE+0xOFFSET; either can be given to --skip. */
void wrapper_add_name(GString *text, const struct wrapper *wrapper);

/* Adds a sentence that names the wrappers, if there are any. */
void wrappers_add_note(GPtrArray *notes, const struct symbols *symbols);

/* Prints the sentence of wrappers_add_note on standard error. */
void wrappers_print_note(const struct symbols *symbols);
