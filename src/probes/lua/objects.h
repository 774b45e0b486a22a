/* Names each object of every Lua state for a snapshot, by the path that holds it, such as
 * _G.listeners[3] → upvalue hud.
 *
 * A name starts at _G if it can, and otherwise at "the main coroutine" or "registry". It goes
 * through a coroutine's variables only if there is no other way. A weak reference holds nothing,
 * and a table's array and hash have the table's name. Keys that are numbers or identifiers are
 * always shown, and other strings only if the snapshot has contents.
 *
 * These get no name: garbage, compiled code, stacks, the boxes in which Lua keeps upvalues, and
 * whatever only a coroutine's variables hold while that coroutine is running Lua code. */
#pragma once

#include "lua/library.h"

/* The walker changes the states, so it may run only in a copy of the process that is then thrown
 * away. So a core file, a game that is read by ptrace, and a Lua heap in shared memory have no
 * names. */
sumac_script_walker_fn objects_walk;
