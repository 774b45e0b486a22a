/* Whether a block that is asked for while a heap is set must stay in the default heap, because
 * libc, the loader, the C++ runtime or a system library wants it for itself.
 *
 * `caller` is the return address of the allocation, whose frame must still be on the stack. There
 * is no lock, and no call uses malloc or changes errno. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* With fewer, more of a large game's calls share a slot, and take the slower path. */
enum { KNOWN_GAME_CALLERS = 4096 };

/* Return addresses in the game's own code. Relaxed: an entry is true by itself, and the loader's
 * lock comes between forgetting it and loading other code at its address. */
extern HIDDEN uintptr_t known_game_callers[KNOWN_GAME_CALLERS];

/* Call it before a thread sets a heap. The first call may wait for another thread's. */
void runtime_callers_prepare(void);

/* If the first is true, call the second once a module's destructors have run. */
bool runtime_callers_are_prepared(void);
void runtime_callers_forget(void);

/* If this is true, runtime_is_caller would be false. */
ALWAYS_INLINE bool runtime_is_known_game_caller(const void *caller) {
    uintptr_t address = (uintptr_t)caller;
    return LOAD_FOLDED(known_game_callers[address % KNOWN_GAME_CALLERS]) == address;
}

/* It uses vector registers, unless the loader is the caller. */
bool runtime_is_caller(const void *caller);
