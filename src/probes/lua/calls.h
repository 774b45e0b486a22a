/* A copy of the call stack of the coroutine that a thread is running. The hook brings the copy up
 * to date at each line, so an allocation can get its stack without asking Lua. Only its own thread
 * uses a copy.
 *
 * A frame is a file and a line, with no function's name. A coroutine's stack does not include the
 * code that resumed it. A stack is whole up to 64 levels, and a deeper one may keep only its
 * innermost frames. */
#pragma once

#include "lua/library.h"

struct calls;

/* Returns an empty copy, or NULL if memory is exhausted. Release it with free. */
struct calls *calls_new(void);

/* Empties the copy. Call this when lines may have run unseen, or when another coroutine starts to
 * run. */
void calls_forget(struct calls *calls);

/* Notes the line that the hook was called for. If `running` is NULL, it notes instead that the
 * innermost function is returning. Returns false if no function of a script is left on the
 * stack. */
bool calls_update(struct calls *calls, struct lua_library *library, lua_State *state,
                  struct lua_activation *running);

/* The site of the innermost line, with its callers. This makes no call to Lua. */
sumac_site calls_site(struct calls *calls);
