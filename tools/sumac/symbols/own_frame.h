/* Picks the frame of a stack that is reported as a block's site: the game's own frame, past any
 * allocator, runtime or system code. A stack is an array of return addresses, innermost first. */
#pragma once

#include "symbols/symbols.h"

/* If the game has no frame in the stack, this is the innermost one with the highest `enum owner`.
 * It is NULL only if no address is in a module. */
const struct frame *symbols_own_frame(struct symbols *symbols, const struct address *stack,
                                      size_t depth);

/* Stores the first few frames that are the game's own, innermost first, and returns their count. */
size_t symbols_game_frames(struct symbols *symbols, const struct address *stack, size_t depth,
                           const struct frame **frames, size_t most);

/* The innermost frame of a graphics driver, if the driver was allocating for itself; or NULL. */
const struct frame *symbols_driver_frame(struct symbols *symbols, const struct address *stack,
                                         size_t depth);

/* The library that made a block: the graphics driver as above, or else the module that called the
 * C or C++ runtime to allocate. NULL if that is the game's own code. Sets `inside` to the number of
 * addresses before the game's first. Opens no file. */
struct module *symbols_making_library(const struct symbols *symbols, const struct address *stack,
                                      size_t depth, size_t *inside);

/* Whether a module, which may be NULL, is the program or one of its own libraries. */
bool module_is_the_games(const struct symbols *symbols, struct module *module);

/* False for a frame of a library, a system header, an allocator or a wrapper, or one that `skip`
 * matches. */
bool frame_is_game_code(struct symbols *symbols, const struct frame *frame);

/* Appends every frame of the stack, innermost first, including the own frame. */
void symbols_list_frames(struct symbols *symbols, const struct address *stack, size_t depth,
                         GPtrArray *frames);
