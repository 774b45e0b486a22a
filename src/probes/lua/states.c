/* The functions of Lua's that the probe exports. They put an allocator of the probe's in front of
 * each state's own, and hide it from the game. */
#include "lua/position.h"

#include <stdlib.h>

struct script_heap {
    const struct lua_library *library;
    lua_State *state;
    lua_allocator *allocator;
    void *context;
    bool may_pool;  /* it is not known to call malloc for each block */
    bool is_pooled; /* it has been seen not to, so its blocks are registered */
};

static bool has_own_heap_block(const void *block, size_t size) {
    enum { LONGEST_HEADER = 128 };
    struct sumac_block found = sumac_block_info(block);
    return found.flags & SUMAC_BLOCK_LIVE && found.size <= 2 * (uint64_t)size + LONGEST_HEADER;
}

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    struct script_heap *heap = context;
    sumac_site site = size ? position_site(heap->library, heap->state) : SUMAC_NO_SITE;
    bool uses_site = site && !heap->is_pooled;
    sumac_site outer = uses_site ? sumac_use_site(site) : SUMAC_NO_SITE;
    void *block = heap->allocator(heap->context, old, old_size, size);
    if (uses_site) sumac_use_site(outer);
    if (!heap->may_pool || (size && !block)) return block;

    if (!heap->is_pooled && size && !old && sumac_get_tracking() >= SUMAC_TRACK_LEAKS)
        heap->is_pooled = !has_own_heap_block(block, size);
    if (heap->is_pooled) {
        outer = sumac_use_site(site);
        sumac_unregister_block(old);
        if (size) sumac_register_block(block, size);
        sumac_use_site(outer);
    }
    return block;
}

static struct script_heap *heap_of(const struct lua_library *library, lua_State *state) {
    void *context;
    return library->lua_getallocf(state, &context) == allocate ? context : NULL;
}

/* luaL_newstate may have come here already, through lua_newstate. */
static lua_State *follow(const struct lua_library *library, lua_State *state, bool may_pool) {
    struct script_heap *heap = state ? heap_of(library, state) : NULL;
    if (state && !heap &&
        (heap = probe_copy(&(struct script_heap){library, .state = state}, sizeof *heap))) {
        heap->allocator = library->lua_getallocf(state, &heap->context);
        library->lua_setallocf(state, allocate, heap);
        position_follow(library, state);
        if (library->is_jit)
            WARN_ONCE("with --lua, LuaJIT compiles nothing, so scripts run slower");
    }
    if (heap) heap->may_pool = may_pool;
    return state;
}

static void *allocate_from_libc(void *context, void *old, size_t old_size, size_t size) {
    (void)context, (void)old_size;
    if (size) return realloc(old, size);
    free(old);
    return NULL;
}

static int panic(lua_State *state) {
    const char *message =
        library_in_use(__builtin_return_address(0))->lua_tolstring(state, -1, NULL);
    probe_warn("Lua has an error that nothing catches: %s", message ?: "it has no message");
    return 0;
}

/* LuaJIT has a heap of its own. It takes malloc instead, unless it was built for 32-bit pointers.
 */
SUMAC_API lua_State *luaL_newstate(void) {
    const struct lua_library *library = library_for(__builtin_return_address(0));
    lua_State *state = library->is_jit ? library->lua_newstate(allocate_from_libc, NULL) : NULL;
    if (!state) return follow(library, library->luaL_newstate(), library->is_jit);
    library->lua_atpanic(state, panic);
    return follow(library, state, false);
}

SUMAC_API lua_State *lua_newstate(lua_allocator *allocator, void *context) {
    const struct lua_library *library = library_for(__builtin_return_address(0));
    return follow(library, library->lua_newstate(allocator, context), true);
}

SUMAC_API void lua_close(lua_State *state) {
    const struct lua_library *library = library_in_use(__builtin_return_address(0));
    struct script_heap *heap = heap_of(library, state);
    library->lua_close(state);
    free(heap);
}

SUMAC_API lua_allocator *lua_getallocf(lua_State *state, void **context) {
    const struct lua_library *library = library_in_use(__builtin_return_address(0));
    const struct script_heap *heap = heap_of(library, state);
    if (!heap) return library->lua_getallocf(state, context);
    if (context) *context = heap->context;
    return heap->allocator;
}

SUMAC_API void lua_setallocf(lua_State *state, lua_allocator *allocator, void *context) {
    const struct lua_library *library = library_in_use(__builtin_return_address(0));
    struct script_heap *heap = heap_of(library, state);
    if (!heap) return library->lua_setallocf(state, allocator, context);
    heap->allocator = allocator;
    heap->context = context;
    heap->may_pool = true;
}

__attribute__((constructor)) static void start(void) {
    sumac_announce_probe(SUMAC_PROBE_SCRIPT);
}
