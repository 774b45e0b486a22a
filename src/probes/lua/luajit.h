/* What only LuaJIT needs, because it has a heap of its own and its compiled code calls no hook.
 *
 * A state's blocks are moved to malloc. Without GC64 that is impossible, so they stay in LuaJIT's
 * heap and are registered.
 *
 * LuaJIT compiles as usual while tracking is off, and compiles nothing while it is on. When
 * tracking starts in a running game, the compiled code is discarded, and one garbage collection is
 * brought forward to make a compiled loop stop. The first block or two have native stacks. If the
 * script has stopped the collector, a compiled loop has no lines until it ends. */
#pragma once

#include "lua/heap.h"

/* Whether this is a 64-bit LuaJIT without GC64, whose pointers have 32 bits. */
bool luajit_needs_low_addresses(const lua_State *state);

/* Returns a state that is like `model`, a new state from luaL_newstate, but takes its blocks from
 * malloc. Returns NULL if this LuaJIT cannot have such a state. */
lua_State *luajit_copy_onto_malloc(const struct lua_library *library, lua_State *model);

/* The text of a string that lasts until the state is closed. */
const void *luajit_fixed_string(const struct lua_library *library, lua_State *state);

/* Call this for each new block while tracking. It finds the compiler's buffer, and keeps a pointer
 * to it, because a scan would otherwise take that block for lost. */
void luajit_note_block(struct script_heap *heap, const void *block, size_t size);

/* luajit_interrupt makes a compiled loop return to the interpreter, which will call the hook that
 * the allocator has just set. It does so by changing a setting of the collector, which
 * luajit_end_interruption restores. */
void luajit_interrupt(struct script_heap *heap);
void luajit_end_interruption(struct script_heap *heap, lua_State *state);

/* Call this for each block that has no line. It ends an interruption that has found no compiled
 * loop. */
void luajit_wait(struct script_heap *heap);

/* Call this from the hook, at least at every line. It keeps the script in the interpreter, in such
 * a way that LuaJIT will compile the script again once the hook is gone. */
void luajit_keep_interpreting(struct script_heap *heap, lua_State *state);
