/* Lua passes every block's size, so its blocks need no header. */
#include "libraries.h"

#include <string.h>

static void *reallocate(void *context, void *block, size_t size, size_t new_size) {
    struct library_memory *memory = context;
    void *moved = NULL;
    if (new_size) {
        sumac_tag outer = sumac_set_tag(memory->tag);
        moved = sumac_block_alloc(memory->allocator, new_size);
        sumac_set_tag(outer);
        if (!moved) return NULL;
        if (block) memcpy(moved, block, size < new_size ? size : new_size);
    }
    sumac_block_free(memory->allocator, block, size);
    return moved;
}

lua_State *new_lua_state(struct library_memory *memory) {
    return lua_newstate(reallocate, memory);
}
