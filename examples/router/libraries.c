#include "libraries.h"

#include <SDL_stdinc.h>
#include <string.h>

/* Lua passes every block's size, so its blocks need no header. */
static void *reallocate_for_lua(void *context, void *block, size_t size, size_t new_size) {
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
    return lua_newstate(reallocate_for_lua, memory);
}

static struct library_memory sdl;

/* SDL's hooks look like malloc, so its blocks must remember their size. */
static void *reallocate(void *block, size_t size) {
    sumac_tag outer = sumac_set_tag(sdl.tag);
    block = sumac_allocator_realloc(sdl.allocator, block, size);
    sumac_set_tag(outer);
    return block;
}

static void *allocate(size_t size) {
    return reallocate(NULL, size);
}

static void *allocate_zeroed(size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size)) return NULL;
    void *block = allocate(size);
    return block ? memset(block, 0, size) : NULL;
}

static void release(void *block) {
    sumac_allocator_free(sdl.allocator, block);
}

bool route_sdl_memory(struct library_memory memory) {
    sdl = memory;
    return SDL_SetMemoryFunctions(allocate, allocate_zeroed, reallocate, release) == 0;
}
