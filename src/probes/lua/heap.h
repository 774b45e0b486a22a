/* What the probe knows of each state that it follows.
 *
 * A record is used again once its state is closed, and never freed, so the list needs no lock. Only
 * the thread that is running the state uses the other fields.
 *
 * A scan takes a record for a root. So pointers into the state's blocks are kept inverted, or a
 * state that the game has lost would seem to be held. */
#pragma once

#include "lua/library.h"

struct script_heap {
    struct script_heap *next;
    _Atomic uintptr_t state; /* the main coroutine, inverted; or 0 if the record is free */
    const struct lua_library *_Atomic library;

    lua_allocator *allocator; /* the one that the game believes in */
    void *context;
    bool may_pool;         /* it is not known to call malloc for each block */
    size_t largest_pooled; /* of the blocks that it has been seen to take from a pool */
    size_t registered;     /* how many blocks are */

    bool needs_care; /* there are registered blocks or a full stack, or the state is closing */

    uintptr_t witness; /* inverted: an address in a block that lasts until the state is closed */
    bool is_closing;

    const void *full_stack; /* a block with the size of a stack at Lua's limit, or NULL */

    /* For LuaJIT. */
    unsigned events;     /* calls of the hook since it was set */
    int step_multiplier; /* the collector's own, while an interruption has changed it; or 0 */
    unsigned waited;     /* blocks made since that interruption began */
    const void *buffer;  /* the compiler's. This pointer is what a scan finds it by */
    const void *possible_buffer; /* the last block, if it may be that buffer */
};

static inline uintptr_t inverted(const void *pointer) {
    return ~(uintptr_t)pointer;
}

static inline lua_State *heap_state(const struct script_heap *heap) {
    return (lua_State *)~heap->state;
}

/* A blank record for a new state, which is about to get the probe's allocator. NULL without memory.
 * Setting `state` to 0 gives the record up. */
struct script_heap *heap_claim(const struct lua_library *library, lua_State *state,
                               lua_allocator *allocator);

/* The record of any coroutine's state, or NULL if the state is not followed. */
struct script_heap *heap_of(const struct lua_library *library, lua_State *state);

/* The library of a main coroutine that is followed, or NULL. */
const struct lua_library *heap_find_library(const lua_State *state);

/* The head of the list of records, free ones included. */
const struct script_heap *heap_newest(void);
