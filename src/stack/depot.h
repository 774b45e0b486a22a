/* The depot's tree of frames, and the index that finds a stack by its hash. There is no lock. */
#pragma once

#include "stack/frame.h"
#include "stack/stack.h"

/* An entry of a thread's cache is a stack's index below the low 38 bits of its hash, or 0. The high
 * bits choose its slot, so between them about 50 are compared. */
enum { DEPOT_INDEX_BITS = 26 };

bool depot_start(size_t budget);

ALWAYS_INLINE uint64_t depot_entry(uint64_t hash, uint32_t stack) {
    return hash << DEPOT_INDEX_BITS | stack;
}

ALWAYS_INLINE bool depot_entry_is_for(uint64_t entry, uint64_t hash, uint32_t *stack) {
    uint64_t index = entry ^ depot_entry(hash, 0);
    *stack = (uint32_t)index;
    return index >> DEPOT_INDEX_BITS == 0;
}

/* STACK_EMPTY if the stack is not there. */
uint32_t depot_find(uint64_t hash);

/* Adds a stack, given outermost first, or near the budget its innermost frames. STACK_EMPTY if
 * memory is exhausted. */
uint32_t depot_add(const struct frame *frames, size_t count);
