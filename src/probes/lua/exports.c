/* The functions of Lua's that the probe exports, for games that link Lua dynamically. Some start to
 * follow a new state. The rest hide the probe's allocator and hook, so that lua_getallocf,
 * lua_gethook and debug.gethook answer as they would without the probe.
 *
 * A Lua that is built into the game, or Luau with its C++ names, never comes through here, so it is
 * out of reach. Because of these exports, dlsym(RTLD_DEFAULT, "lua_newstate") succeeds even before
 * the game has loaded a Lua. */
#include "common/lookup.h"
#include "common/modules.h"
#include "lua/allocator.h"
#include "lua/luajit.h"
#include "lua/objects.h"
#include "lua/position.h"

#define CALLER __builtin_return_address(0)

/* Set while the real luaL_newstate runs. Its own call to lua_newstate is then only passed on. */
static _Thread_local const struct lua_library *maker;

/* Finds the Lua library that a state belongs to. If the process has only one Lua, or `state` is a
 * main coroutine, the loader is not asked. That matters because signal handlers call lua_sethook.
 * The state is trusted before `caller`, since a tail call hides its real caller. */
static const struct lua_library *library_of(const lua_State *state, const char *name,
                                            const void *caller) {
    return library_if_only_one()
               ?: heap_find_library(state) ?: library_with_code_at(caller) ?: library_for(library_function(name, caller));
}

/* If the game has its own luaL_newstate, the call is only passed on. That state is seen when it
 * reaches lua_newstate. */
SUMAC_API lua_State *luaL_newstate(void) {
    lua_State *(*function)(void) = library_function(__func__, CALLER);
    const struct lua_library *library = library_for(function);
    if (function != library->luaL_newstate) return function();
    maker = library;
    lua_State *state = library->luaL_newstate();
    bool has_own_heap = state && library->is_supported && library->is_jit;
    lua_State *copy = has_own_heap ? luajit_copy_onto_malloc(library, state) : NULL;
    if (copy) library->lua_close(state);
    maker = NULL;
    return allocator_follow(library, copy ?: state, has_own_heap && !copy);
}

SUMAC_API lua_State *lua_newstate(lua_allocator *allocator, void *context, unsigned seed) {
    if (maker) return maker->lua_newstate(allocator, context, seed);
    __typeof__(&lua_newstate) function = library_function(__func__, CALLER);
    const struct lua_library *library = library_for(function);
    /* LuaJIT's luaL_newstate passes a small number, which is in no module, to mean its own
     * allocator. */
    if (library->is_supported && function == library->lua_newstate &&
        module_at((void *)allocator, &(struct dl_phdr_info){0}))
        return allocator_make_state(library, allocator, context, seed);
    return allocator_follow(library, function(allocator, context, seed), true);
}

SUMAC_API lua_allocator *lua_getallocf(lua_State *state, void **context) {
    const struct lua_library *library = library_of(state, __func__, CALLER);
    const struct script_heap *heap = heap_of(library, state);
    if (!heap) return library->lua_getallocf(state, context);
    if (context) *context = heap->context;
    return heap->allocator;
}

SUMAC_API void lua_setallocf(lua_State *state, lua_allocator *allocator, void *context) {
    const struct lua_library *library = library_of(state, __func__, CALLER);
    struct script_heap *heap = heap_of(library, state);
    if (!heap) return library->lua_setallocf(state, allocator, context);
    heap->allocator = allocator;
    heap->context = context;
    heap->may_pool = true;
}

SUMAC_API lua_hook *lua_gethook(lua_State *state) {
    const struct lua_library *library = library_of(state, __func__, CALLER);
    return position_is_following(library, state) ? NULL : library->lua_gethook(state);
}

SUMAC_API int lua_gethookmask(lua_State *state) {
    const struct lua_library *library = library_of(state, __func__, CALLER);
    return position_is_following(library, state) ? 0 : library->lua_gethookmask(state);
}

SUMAC_API int lua_gethookcount(lua_State *state) {
    const struct lua_library *library = library_of(state, __func__, CALLER);
    return position_is_following(library, state) ? 0 : library->lua_gethookcount(state);
}

/* Before Lua 5.3 this returns a number. Later versions return nothing, so their callers ignore the
 * result. */
SUMAC_API int lua_sethook(lua_State *state, lua_hook *hook, int mask, int count) {
    const struct lua_library *library = library_of(state, __func__, CALLER);
    int result = library->lua_sethook(state, hook, mask, count);
    struct script_heap *heap = heap_of(library, state);
    if (heap) position_follow(heap, state);
    return result;
}

/* In a Lua that binds its own names internally, as Ubuntu's do, the debug library does not come
 * through the exports above. So debug.gethook and debug.sethook are replaced by functions that run
 * the originals and then put the probe's hook back. debug.gethook runs with the probe's hook taken
 * off. */

static int run_original(lua_State *state, const void *caller, bool sets) {
    const struct lua_library *library = library_of(state, "lua_gethook", caller);
    lua_State *subject = library->lua_tothread(state, 1) ?: state;
    if (!sets && position_is_following(library, subject)) library->lua_sethook(subject, NULL, 0, 0);
    int results = (sets ? library->debug_sethook : library->debug_gethook)(state);
    struct script_heap *heap = heap_of(library, state);
    if (heap) position_follow(heap, subject);
    return results;
}

static int debug_gethook(lua_State *state) {
    return run_original(state, CALLER, false);
}

static int debug_sethook(lua_State *state) {
    return run_original(state, CALLER, true);
}

static void replace_function(const struct lua_library *library, lua_State *state, const char *name,
                             lua_function *_Atomic *original, lua_function *replacement) {
    library->lua_getfield(state, -1, name);
    lua_function *found = library->lua_tocfunction(state, -1);
    library->lua_settop(state, -2);
    if (!found || library_with_code_at((void *)found) != library) return;
    *original = found;
    library->lua_pushcclosure(state, replacement, 0);
    library->lua_setfield(state, -2, name);
}

static bool needs_replacements(const struct lua_library *library, lua_State *state) {
    return library->binds_itself && heap_of(library, state) && library->lua_checkstack(state, 3);
}

/* The debug library's table is on top of the stack. */
static void replace_debug_functions(struct lua_library *library, lua_State *state) {
    if (library->lua_type(state, -1) != TYPE_TABLE) return;
    replace_function(library, state, "gethook", &library->debug_gethook, debug_gethook);
    replace_function(library, state, "sethook", &library->debug_sethook, debug_sethook);
}

static void replace_in_global_debug(struct lua_library *library, lua_State *state) {
    if (!needs_replacements(library, state)) return;
    if (library->lua_getglobal)
        library->lua_getglobal(state, "debug");
    else
        library->lua_getfield(state, GLOBALS_OF_5_1, "debug");
    replace_debug_functions(library, state);
    library->lua_settop(state, -2);
}

/* Games often have their own versions of the functions that open libraries, so the loader is asked
 * which function is meant. A tail call may mislead it to another Lua. In that case the function is
 * taken from the state's own Lua. */
static void *find_opener(const lua_State *state, const char *name, const void *caller,
                         struct lua_library **library) {
    void *function = library_function(name, caller);
    *library = library_for(function);
    const struct lua_library *known = heap_find_library(state);
    if (!known || known == *library) return function;
    *library = library_with_code_at(known->anchor);
    return lookup_near(name, known->anchor);
}

SUMAC_API int luaopen_debug(lua_State *state) {
    struct lua_library *library;
    int results = ((lua_function *)find_opener(state, __func__, CALLER, &library))(state);
    if (needs_replacements(library, state)) replace_debug_functions(library, state);
    return results;
}

SUMAC_API void luaL_openlibs(lua_State *state) {
    struct lua_library *library;
    ((__typeof__(&luaL_openlibs))find_opener(state, __func__, CALLER, &library))(state);
    replace_in_global_debug(library, state);
}

SUMAC_API void luaL_openselectedlibs(lua_State *state, int load, int preload) {
    struct lua_library *library;
    __typeof__(&luaL_openselectedlibs) open = find_opener(state, __func__, CALLER, &library);
    open(state, load, preload);
    replace_in_global_debug(library, state);
}

__attribute__((constructor)) static void start(void) {
    sumac_announce_probe(SUMAC_PROBE_SCRIPT);
    sumac_add_script_walker(objects_walk);
}
