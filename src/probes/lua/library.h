/* The Lua libraries in the process. A game may have any of Lua 5.1 to 5.5 and LuaJIT, or several,
 * so they are all used through one declaration of what they have in common. Any other Lua, such as
 * Luau, is left alone with a message, and its blocks have native stacks.
 *
 * A library's record is never freed, so it can be read without a lock, even in a signal handler.
 * The record is retired once the game has unloaded the library, and a library that is loaded again
 * gets a new one. */
#pragma once

#include "common/support.h"

typedef struct lua_State lua_State;
typedef void *lua_allocator(void *context, void *block, size_t old_size, size_t size);
typedef int lua_function(lua_State *state);

enum lua_event { EVENT_RETURN = 1, EVENT_LINE, EVENT_COUNT };
enum { TYPE_TABLE = 5 };

/* Indexes with a special meaning in Lua 5.1 and LuaJIT. */
enum { REGISTRY_OF_5_1 = -10000, GLOBALS_OF_5_1 = -10002 };

/* lua_Debug, with room for the longest version of that struct. */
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

/* A Lua that lacks one of these functions is left alone. Each is declared with the arguments of its
 * newest version. Only 5.5 reads lua_newstate's seed, an older Lua reads only the low half of a
 * key, and lua_pcall reads only its first four arguments. */
#define NEEDED_FUNCTIONS(X)                                                                        \
    X(lua_State *, lua_newstate, (lua_allocator *, void *context, unsigned seed))                  \
    X(void, lua_close, (lua_State *))                                                              \
    X(lua_allocator *, lua_getallocf, (lua_State *, void **context))                               \
    X(void, lua_setallocf, (lua_State *, lua_allocator *, void *context))                          \
    X(int, lua_sethook, (lua_State *, lua_hook *, int mask, int count))                            \
    X(lua_hook *, lua_gethook, (lua_State *))                                                      \
    X(int, lua_gethookmask, (lua_State *))                                                         \
    X(int, lua_gethookcount, (lua_State *))                                                        \
    X(int, lua_getstack, (lua_State *, int level, struct lua_activation *))                        \
    X(int, lua_getinfo, (lua_State *, const char *what, struct lua_activation *))                  \
    X(lua_function *, lua_atpanic, (lua_State *, lua_function *))                                  \
    X(int, lua_gc, (lua_State *, int what, int value))                                             \
    X(int, lua_checkstack, (lua_State *, int count))                                               \
    X(void, lua_settop, (lua_State *, int index))                                                  \
    X(int, lua_type, (lua_State *, int index))                                                     \
    X(int, lua_next, (lua_State *, int index))                                                     \
    X(void, lua_getfield, (lua_State *, int index, const char *name))                              \
    X(void, lua_setfield, (lua_State *, int index, const char *name))                              \
    X(void, lua_pushnil, (lua_State *))                                                            \
    X(void, lua_pushstring, (lua_State *, const char *text))                                       \
    X(void, lua_pushcclosure, (lua_State *, lua_function *, int upvalues))                         \
    X(const char *, lua_tolstring, (lua_State *, int index, size_t *length))                       \
    X(lua_function *, lua_tocfunction, (lua_State *, int index))                                   \
    X(lua_State *, lua_tothread, (lua_State *, int index))                                         \
    X(lua_State *, lua_newthread, (lua_State *))                                                   \
    X(int, lua_pushthread, (lua_State *))                                                          \
    X(int, lua_gettop, (lua_State *))                                                              \
    X(void, lua_pushvalue, (lua_State *, int index))                                               \
    X(void, lua_pushlightuserdata, (lua_State *, void *pointer))                                   \
    X(void, lua_xmove, (lua_State * from, lua_State * to, int count))                              \
    X(void, lua_createtable, (lua_State *, int in_array, int in_hash))                             \
    X(void, lua_rawget, (lua_State *, int index))                                                  \
    X(void, lua_rawset, (lua_State *, int index))                                                  \
    X(void, lua_rawgeti, (lua_State *, int index, long long key))                                  \
    X(void, lua_rawseti, (lua_State *, int index, long long key))                                  \
    X(int, lua_toboolean, (lua_State *, int index))                                                \
    X(void *, lua_touserdata, (lua_State *, int index))                                            \
    X(const void *, lua_topointer, (lua_State *, int index))                                       \
    X(const char *, lua_typename, (lua_State *, int type))                                         \
    X(int, lua_getmetatable, (lua_State *, int index))                                             \
    X(const char *, lua_getupvalue, (lua_State *, int index, int number))                          \
    X(const char *, lua_getlocal, (lua_State *, const struct lua_activation *, int number))

/* These are NULL in a Lua that has no such function. */
#define OTHER_FUNCTIONS(X)                                                                         \
    X(lua_State *, luaL_newstate, (void))                                                          \
    X(void, luaL_openlibs, (lua_State *))                                                          \
    X(void, lua_getglobal, (lua_State *, const char *name))                                        \
    X(void, lua_call, (lua_State *, int arguments, int results))                                   \
    X(int, lua_pcall, (lua_State *, int arguments, int results, int handler, intptr_t, void *))    \
    X(int, lua_pcallk, (lua_State *, int arguments, int results, int handler, intptr_t, void *))   \
    X(void, lua_getfenv, (lua_State *, int index))                                                 \
    X(void, lua_getuservalue, (lua_State *, int index))                                            \
    X(int, lua_getiuservalue, (lua_State *, int index, int number))                                \
    X(int, luaJIT_setmode, (lua_State *, int index, int mode))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration */
#define DECLARE_FUNCTION(result, name, parameters) result(*name) parameters;

struct lua_library {
    struct lua_library *next;
    _Atomic bool is_retired;
    lua_function *_Atomic debug_gethook, *_Atomic debug_sethook; /* the originals, once replaced */
    _Atomic size_t frame_member; /* the offset of lua_Debug's private member, once it is known */

    /* The rest never changes. */
    const void *anchor;   /* the address of one of Lua's core functions */
    uintptr_t start, end; /* the segment that holds its code */
    bool is_supported, is_jit, is_since_5_4;
    bool binds_itself; /* the library's calls to itself do not come through the probe's exports */
    NEEDED_FUNCTIONS(DECLARE_FUNCTION)
    OTHER_FUNCTIONS(DECLARE_FUNCTION)
};

/* The function that a call to `name` from `caller` was meant for. This asks the loader. If there is
 * no such function, it ends the process as the loader would. */
void *library_function(const char *name, const void *caller);

/* The library for a result of library_function. That function may be the game's own version of one
 * of Lua's. */
struct lua_library *library_for(const void *function);

/* These two do not ask the loader, so they are safe in a signal handler. They return NULL if there
 * is no such library. */
struct lua_library *library_if_only_one(void);
struct lua_library *library_with_code_at(const void *address);
