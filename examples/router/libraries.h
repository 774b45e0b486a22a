/* Lua and SDL2 on a Sumac allocator, each with its memory under a tag. */
#pragma once

#include <lua.h>
#include <sumac/allocator.h>
#include <sumac/track.h>

/* A library's hooks keep one allocator, since the router may change before a block is freed. */
struct library_memory {
    sumac_allocator *allocator;
    sumac_tag tag;
};

/* `memory` must outlive the state. */
lua_State *new_lua_state(struct library_memory *memory);

/* Call it before any other SDL function. SDL's threads use the allocator too. */
bool route_sdl_memory(struct library_memory memory);
