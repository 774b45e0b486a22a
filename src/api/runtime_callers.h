/* Which callers of malloc are the runtime's, so that their blocks stay out of a heap that the game
 * has set. `caller` is the return address of malloc or of one of its relatives. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* A cache of callers that are known to be the game's. Relaxed. */
enum { KNOWN_CALLERS = 4096 };
extern HIDDEN const void *_Atomic known_game_callers[KNOWN_CALLERS];

ALWAYS_INLINE bool runtime_is_known_game_caller(const void *caller) {
    return LOAD_RELAXED(known_game_callers[(uintptr_t)caller % KNOWN_CALLERS]) == caller;
}

bool runtime_is_caller(const void *caller);

/* Call it before a heap is set. */
void runtime_callers_prepare(void);
