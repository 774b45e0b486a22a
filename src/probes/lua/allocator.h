/* The probe's allocator, which goes in front of each state's own allocator and gives its blocks the
 * script's stack. Only the thread that is running a state calls it, so there is no lock.
 *
 * The game's own allocator is kept. At the levels `leaks` and `full`, each block that it takes from
 * a pool and not from malloc is registered with Sumac. Lua 5.5 builds long strings, such as those
 * of string.rep and table.concat, without this allocator, so they have native stacks. */
#pragma once

#include "lua/library.h"

/* Starts to follow a new state, unless it is NULL or its library is not supported. Returns `state`.
 * `may_pool` is false if the state's allocator is known to call malloc for each block. */
lua_State *allocator_follow(const struct lua_library *library, lua_State *state, bool may_pool);

/* Makes a state in a supported library, and follows it from its first block. */
lua_State *allocator_make_state(const struct lua_library *library, lua_allocator *allocator,
                                void *context, unsigned seed);
