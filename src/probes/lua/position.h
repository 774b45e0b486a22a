/* The line of script that each thread is running. A state cannot be asked from inside its
 * allocator, where its stack may be moving, so a hook notes each line as it begins. */
#pragma once

#include "lua/library.h"

/* Sets the hook, which the state's coroutines inherit. LuaJIT compiles nothing while it is set. */
void position_follow(const struct lua_library *library, lua_State *state);

/* The site of the line, or SUMAC_NO_SITE if no script is running or the game has a hook of its own.
 * It may be called from the allocator of `state`. */
sumac_site position_site(const struct lua_library *library, lua_State *state);
