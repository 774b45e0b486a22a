/* The probe's allocator, which goes in front of each state's own and gives its blocks their lines.
 */
#pragma once

#include "lua/library.h"

/* Starts to follow a new state, unless it is NULL or its library is not supported. Returns it.
 * `may_pool` is false if its allocator is known to call malloc for each block. */
lua_State *allocator_follow(const struct lua_library *library, lua_State *state, bool may_pool);

/* Makes a state in a supported library, and follows it from its first block. */
lua_State *allocator_make_state(const struct lua_library *library, lua_allocator *allocator,
                                void *context, unsigned seed);
