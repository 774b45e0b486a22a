/* SDL's hooks look like malloc, so its blocks remember their size. */
#include "libraries.h"

#include <SDL_stdinc.h>

static struct library_memory sdl;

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
