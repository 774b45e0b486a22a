/* What only LuaJIT needs: it has a heap of its own, and its compiled code calls no hook. */
#pragma once

#include "lua/heap.h"

/* Whether this is a 64-bit LuaJIT without GC64, whose pointers have 32 bits. */
bool luajit_needs_low_addresses(const lua_State *state);

/* A state like `model`, which is new from luaL_newstate, that takes its blocks from malloc. NULL if
 * this LuaJIT cannot have one. */
lua_State *luajit_copy_onto_malloc(const struct lua_library *library, lua_State *model);

/* The text of a string that lasts until the state is closed. */
const void *luajit_fixed_string(const struct lua_library *library, lua_State *state);

/* Call it for each new block while tracking. It keeps a pointer to the one that a scan would take
 * for lost. */
void luajit_note_block(struct script_heap *heap, const void *block, size_t size);

/* Makes a compiled loop return to the interpreter, where the hook that the allocator has just set
 * will be called. The interruption changes a setting of the collector until it is ended. */
void luajit_interrupt(struct script_heap *heap);
void luajit_end_interruption(struct script_heap *heap, lua_State *state);

/* Call it for each block that has no line. It ends an interruption that has found no loop. */
void luajit_wait(struct script_heap *heap);

/* Call it from the hook, at least at every line. It keeps the script in the interpreter, in such a
 * way that LuaJIT compiles the script again once the hook is gone. */
void luajit_keep_interpreting(struct script_heap *heap, lua_State *state);
