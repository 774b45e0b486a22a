/* Runs a script under a tag and a set heap, and prints what each then holds. An argument gives Lua
 * an allocator that carves up one block of the heap. */
#include "kit/require.h"

#include <inttypes.h>
#include <lauxlib.h>
#include <string.h>
#include <sumac/sumac.h>

enum { ARENA_SIZE = 1 << 20 };

static void *allocate_from_arena(void *top, void *old, size_t old_size, size_t size) {
    char *block = *(char **)top;
    if (!size) return NULL;
    *(char **)top += (size + 15) / 16 * 16;
    return old ? memcpy(block, old, old_size < size ? old_size : size) : block;
}

int main(int argc, char **argv) {
    (void)argv;
    sumac_heap *level = sumac_heap_create("level");
    sumac_tag tag = sumac_tag_named("script");
    sumac_set_heap(level);
    static char *top;
    sumac_set_tag(tag);
    if (argc > 1) top = malloc(ARENA_SIZE);
    lua_State *state = top ? lua_newstate(allocate_from_arena, &top) : luaL_newstate();
    MUST(!luaL_dostring(state, "kept = {} for i = 1, 2000 do kept[i] = {i} end"));
    sumac_set_tag(SUMAC_NO_TAG);
    sumac_set_heap(NULL);

    struct sumac_tag_stats stats;
    struct sumac_heap_usage usage;
    sumac_get_tag_stats(tag, &stats, sizeof stats);
    sumac_heap_get_usage(level, &usage, sizeof usage);
    printf("%" PRIu64 " %zu\n", stats.live_bytes, usage.in_use);
    return 0;
}
