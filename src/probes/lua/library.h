/* The Lua libraries in the process. Lua 5.1 to 5.4 and LuaJIT are used through one declaration of
 * what they have in common, since a game may have any of them, or several. */
#pragma once

#include "common/support.h"

typedef struct lua_State lua_State;
typedef void *lua_allocator(void *context, void *block, size_t old_size, size_t size);

enum lua_event { EVENT_RETURN = 1, EVENT_LINE, EVENT_COUNT };

/* lua_Debug, with room for the longest of them. */
struct lua_activation {
    int event;
    const char *name, *name_kind, *kind, *source;
    union {
        int line;
        struct {
            size_t source_length;
            int line;
        } since_5_4;
    };
    char rest[512];
};

typedef void lua_hook(lua_State *state, struct lua_activation *activation);

/* An entry never changes, and lasts for good. */
struct lua_library {
    size_t index;
    bool is_jit, is_5_4;
    lua_State *(*luaL_newstate)(void);
    lua_State *(*lua_newstate)(lua_allocator *allocator, void *context);
    void (*lua_close)(lua_State *state);
    lua_allocator *(*lua_getallocf)(lua_State *state, void **context);
    void (*lua_setallocf)(lua_State *state, lua_allocator *allocator, void *context);
    lua_hook *(*lua_gethook)(lua_State *state);
    int (*lua_gethookmask)(lua_State *state);
    void (*lua_sethook)(lua_State *state, lua_hook *hook, int mask, int count);
    int (*lua_getstack)(lua_State *state, int level, struct lua_activation *activation);
    int (*lua_getinfo)(lua_State *state, const char *what, struct lua_activation *activation);
    void *(*lua_atpanic)(lua_State *state, int (*panic)(lua_State *state));
    const char *(*lua_tolstring)(lua_State *state, int index, size_t *length);
};

enum { MOST_LIBRARIES = 8 };

/* The one that a call from this address was meant for. It ends the process if there is none. */
const struct lua_library *library_for(const void *caller);

/* The same for a call about a state that exists. It is quick if there is only one library. */
const struct lua_library *library_in_use(const void *caller);

const struct lua_library *library_at(size_t index);
