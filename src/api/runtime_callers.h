/* Decides whether a block that is allocated while a heap is set must stay in the default heap. It
 * must if libc, the loader, the C++ runtime or a system library wants the block for itself, since
 * such a block has to outlive the heap.
 *
 * `caller` is the return address of the allocation, whose frame must still be on the stack. There
 * is no lock, and no call uses malloc or changes errno. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* With fewer slots, more of a large game's calls would share a slot, and take the slower path. */
enum { KNOWN_GAME_CALLERS = 4096 };

/* A cache of return addresses in the game's own code. Relaxed: an entry depends on no other data,
 * and the loader's lock orders forgetting an entry before loading other code at its address. */
extern HIDDEN uintptr_t known_game_callers[KNOWN_GAME_CALLERS];

/* Call it before a thread sets a heap. The first call may wait for another thread's. */
void runtime_callers_prepare(void);

/* If runtime_callers_are_prepared, call runtime_callers_forget once a module's destructors have
 * run. */
bool runtime_callers_are_prepared(void);
void runtime_callers_forget(void);

/* If this is true, runtime_is_caller would be false. */
ALWAYS_INLINE bool runtime_is_known_game_caller(const void *caller) {
    uintptr_t address = (uintptr_t)caller;
    return LOAD_FOLDED(known_game_callers[address % KNOWN_GAME_CALLERS]) == address;
}

/* Whether the block is for a runtime. This function uses vector registers, unless the loader is the
 * caller. */
bool runtime_is_caller(const void *caller);
