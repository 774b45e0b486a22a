/* Runs a script, prints its pid, and then for each line of its input prints what the script's
 * function `play` returns. A second argument gives Lua an allocator that carves up an arena. */
#include "kit/require.h"

#include <lauxlib.h>
#include <lualib.h>
#include <string.h>
#include <unistd.h>

static void *allocate_from_arena(void *used, void *old, size_t old_size, size_t size) {
    static _Alignas(16) char arena[32 << 20];
    size_t *at = used;
    if (!size || size > sizeof arena - *at) return NULL;
    char *block = arena + *at;
    *at += (size + 15) / 16 * 16;
    return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

int main(int argc, char **argv) {
    static size_t used;
    lua_State *state = argc > 2 ? lua_newstate(allocate_from_arena, &used) : luaL_newstate();
    void *context;
    MUST(argc <= 2 || (lua_getallocf(state, &context) == allocate_from_arena && context == &used));
    luaL_openlibs(state);
    MUST(!lua_gethook(state) && !lua_gethookmask(state) && !lua_gethookcount(state));
    MUST(!luaL_dofile(state, argv[1]));
    printf("%d\n", getpid());
    for (char line[64]; !fflush(stdout) && fgets(line, sizeof line, stdin); lua_pop(state, 1)) {
        lua_getglobal(state, "play");
        lua_call(state, 0, 1);
        lua_gc(state, LUA_GCCOLLECT, 0);
        puts(lua_tostring(state, -1));
    }
    lua_close(state);
    return 0;
}
