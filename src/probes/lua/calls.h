/* A copy of the call stack of the coroutine that a thread is running. The hook brings it up to date
 * at each line, so an allocation can have its stack without asking Lua. Only its thread uses it. */
#pragma once

#include "lua/library.h"

struct calls;

/* NULL without memory. Release it with free. */
struct calls *calls_new(void);

/* Call it when lines may have run unseen, or another coroutine is running. */
void calls_forget(struct calls *calls);

/* Notes the line that the hook was called for, or if `running` is NULL that the innermost function
 * is returning. False if no script's function is left on the stack. */
bool calls_update(struct calls *calls, struct lua_library *library, lua_State *state,
                  struct lua_activation *running);

/* The site of the innermost line, with its callers. It calls nothing of Lua's. */
sumac_site calls_site(struct calls *calls);
