/* The line of script that each thread is running. A state cannot be asked from inside its
 * allocator, where its stack may be moving, so a hook notes each line as it begins. Sumac asks for
 * that line too, when native code allocates for the script. */
#pragma once

#include "lua/heap.h"

/* Gives a coroutine the hook, with the events that are needed now, unless the game has a hook of
 * its own there. New coroutines inherit it. This is safe at any moment, as setting a hook is. */
void position_follow(struct script_heap *heap, lua_State *state);

/* Whether the coroutine's hook is the probe's. */
bool position_is_following(const struct lua_library *library, lua_State *state);

/* The site of the line, or SUMAC_NO_SITE if no script is running or the game has a hook of its own.
 * It is for the allocator, while tracking is on. */
sumac_site position_site(struct script_heap *heap);
