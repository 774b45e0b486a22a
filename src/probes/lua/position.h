/* The line of script that each thread is running. A state cannot be asked from inside its
 * allocator, where its stack may be moving, so a debug hook notes each line as it begins. Sumac
 * also asks for that line when native code allocates for the script. The state is thread-local, so
 * there is no lock.
 *
 * - If the game has a hook of its own, such as a debugger's, that hook is kept. Blocks then have
 *   native stacks until it is removed, and a message says so.
 * - Lua has no event when a script yields or fails to native code. Until the next line runs, what
 *   that code allocates through Lua's API has the script's last line.
 * - Lua needs 20 free values on its stack to call a hook, so a stack can overflow that much
 *   sooner. */
#pragma once

#include "lua/heap.h"

/* Gives a coroutine the probe's hook, with the events that are needed now, unless the game has a
 * hook of its own there. New coroutines inherit the hook. Like lua_sethook, this is safe at any
 * moment. */
void position_follow(struct script_heap *heap, lua_State *state);

/* Whether the coroutine's hook is the probe's. */
bool position_is_following(const struct lua_library *library, lua_State *state);

/* The site of the running line, for the allocator while tracking is on. It is SUMAC_NO_SITE if no
 * script is running, or if the game has a hook of its own. */
sumac_site position_site(struct script_heap *heap);
