/* The probe's record of each Lua state that it follows.
 *
 * A record is never freed, and is reused once its state is closed, so the list of records needs no
 * lock. Only the thread that is running a state uses the fields from `allocator` on.
 *
 * The scan for lost blocks treats a record as a root. So pointers into the state's blocks are kept
 * with their bits inverted. Otherwise a state that the game has lost would seem to be held. */
#pragma once

#include "lua/library.h"

struct script_heap {
    struct script_heap *next;
    _Atomic uintptr_t state; /* the main coroutine, inverted; or 0 if the record is free */
    const struct lua_library *_Atomic library;

    lua_allocator *allocator; /* the state's real allocator, which lua_getallocf reports */
    void *context;
    bool may_pool;         /* `allocator` is not known to call malloc for each block */
    size_t largest_pooled; /* the largest block that it has been seen to take from a pool */
    size_t registered;     /* how many of its blocks are registered with Sumac */

    bool needs_care; /* there are registered blocks or a full stack, or the state is closing */

    uintptr_t witness; /* inverted: an address in a block that lasts until the state is closed */
    bool is_closing;

    const void *full_stack; /* a block with the size of a stack at Lua's limit, or NULL */

    /* For LuaJIT. */
    unsigned events;     /* calls of the hook since it was set */
    int step_multiplier; /* the collector's setting, saved during an interruption; or 0 */
    unsigned waited;     /* blocks made since that interruption began */
    const void *buffer;  /* the compiler's buffer; this pointer keeps it from seeming lost */
    const void *possible_buffer; /* the last block, if it may be that buffer */
};

static inline uintptr_t inverted(const void *pointer) {
    return ~(uintptr_t)pointer;
}

static inline lua_State *heap_state(const struct script_heap *heap) {
    return (lua_State *)~heap->state;
}

/* Returns a blank record for a new state, which is about to get the probe's `allocator`. Returns
 * NULL if memory is exhausted. Setting the record's `state` to 0 gives the record up. */
struct script_heap *heap_claim(const struct lua_library *library, lua_State *state,
                               lua_allocator *allocator);

/* The record of any coroutine's state, or NULL if the state is not followed. */
struct script_heap *heap_of(const struct lua_library *library, lua_State *state);

/* The library of a main coroutine that is followed, or NULL. */
const struct lua_library *heap_find_library(const lua_State *state);

/* The head of the list of records, free ones included. */
const struct script_heap *heap_newest(void);
