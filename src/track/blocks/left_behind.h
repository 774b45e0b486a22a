/* The blocks that a known system library's globals pointed to as it was unloaded. They are lost
 * from then on, through no fault of the game's. The list is only added to, and has no lock. */
#pragma once

#include "base/base.h"

/* Whether the address is in a known system library that can be unloaded, and tracking has
 * started. */
bool left_behind_applies_to(const void *in_module);

/* Call it after the library's destructors, while it is still mapped. */
void left_behind_note(const void *in_module);

struct left_behind {
    const struct left_behind *next;
    uintptr_t address;
    uint64_t number; /* the block may have been freed since, and its address used again */
};

extern HIDDEN const struct left_behind *_Atomic left_behind_first; /* sequentially consistent */
