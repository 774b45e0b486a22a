/* What the probe knows of each state that it follows.
 *
 * A record is used again once its state is closed, and never freed, so the list needs no lock. Only
 * the thread that is running the state uses the other fields. */
#pragma once

#include "lua/library.h"

struct script_heap {
    struct script_heap *next;
    lua_State *_Atomic state; /* the main coroutine, or NULL if the record is free */
    const struct lua_library *_Atomic library;

    lua_allocator *allocator; /* the one that the game believes in */
    void *context;
    bool may_pool;     /* it is not known to call malloc for each block */
    bool is_pooled;    /* it has been seen not to, so its blocks are registered */
    size_t registered; /* how many are */

    bool needs_care; /* there are registered blocks or a full stack, or the state is closing */

    const void *witness; /* an address in a block that is freed only when the state is closed */
    bool is_closing;

    const void *full_stack; /* a block with the size of a stack at Lua's limit, or NULL */

    /* For LuaJIT. */
    unsigned events;     /* calls of the hook since it was set */
    int step_multiplier; /* the collector's own, while an interruption has changed it; or 0 */
    unsigned waited;     /* blocks made since that interruption began */
    const void *possible_buffer; /* the last block, if it may be the compiler's buffer */
};

/* A blank record for a new state, which is about to get the probe's allocator. NULL without memory.
 * Setting `state` to NULL gives the record up. */
struct script_heap *heap_claim(const struct lua_library *library, lua_State *state,
                               lua_allocator *allocator);

/* The record of any coroutine's state, or NULL if the state is not followed. */
struct script_heap *heap_of(const struct lua_library *library, lua_State *state);

/* The library of a main coroutine that is followed, or NULL. */
const struct lua_library *heap_find_library(const lua_State *state);
