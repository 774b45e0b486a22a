/* Picks the frame of a stack that is reported as a block's site, which is the first frame that is
 * the game's own. A stack is an array of return addresses, innermost first, and inlined calls count
 * as frames. These frames are looked past:
 *
 * - allocators, and whatever they call: operator new, strdup, SDL_malloc, Sumac's engine, and a
 *   Rust game's GlobalAlloc;
 * - libc, the C++ runtime, Rust's standard library, and code that was inlined from system headers;
 * - the system's other libraries;
 * - whatever the option `skip` names, and the wrappers that reader/wrappers.c has found.
 *
 * Without debug information, a site is shown as module+0xOFFSET, where OFFSET is a return
 * address. */
#pragma once

#include "symbols/symbols.h"

/* Returns the stack's site. If the game has no frame in the stack, this is the innermost frame with
 * the highest `enum owner`, which is usually in the library that allocated. It is NULL only if no
 * address is in a module. */
const struct frame *symbols_own_frame(struct symbols *symbols, const struct address *stack,
                                      size_t depth);

/* Stores up to `most` of the frames that are the game's own, innermost first, and returns their
 * count. */
size_t symbols_game_frames(struct symbols *symbols, const struct address *stack, size_t depth,
                           const struct frame **frames, size_t most);

/* The innermost frame of a graphics driver, if the driver was allocating for itself; or NULL. */
const struct frame *symbols_driver_frame(struct symbols *symbols, const struct address *stack,
                                         size_t depth);

/* The library that made a block. That is the graphics driver, if symbols_driver_frame would find
 * one, and otherwise the module that called the C or C++ runtime to allocate. It is NULL if that
 * module is the game's own. `inside` is set to the number of addresses before the game's first.
 * This opens no file. */
struct module *symbols_making_library(const struct symbols *symbols, const struct address *stack,
                                      size_t depth, size_t *inside);

/* Whether a module, which may be NULL, is the program or one of its own libraries. */
bool module_is_the_games(const struct symbols *symbols, struct module *module);

/* Whether the frame is the game's own. It is false for a frame of a library, a system header, an
 * allocator or a wrapper, and for a frame that `skip` matches. */
bool frame_is_game_code(struct symbols *symbols, const struct frame *frame);

/* Appends every frame of the stack to `frames`, innermost first. */
void symbols_list_frames(struct symbols *symbols, const struct address *stack, size_t depth,
                         GPtrArray *frames);
