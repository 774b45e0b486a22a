/* The depot's tree, and the table that finds a stack by its hash. One lock guards additions.
 * Finding takes none and writes nothing. */
#pragma once

#include "stack/frame.h"
#include "stack/stack.h"

/* An entry of the table is a stack's index below the low 38 bits of its hash, or 0. The high bits
 * choose its slot, so between them about 50 are compared. */
enum { DEPOT_INDEX_BITS = 26, DEPOT_SHIFT_MASK = 63 };

/* The table's address, plus the shift that turns a hash into a slot. Released once the table is
 * filled, as each entry is once its stack is; both are read with acquire. */
extern HIDDEN _Atomic uintptr_t depot_table;

bool depot_start(size_t budget);

ALWAYS_INLINE uint64_t depot_entry(uint64_t hash, uint32_t stack) {
    return hash << DEPOT_INDEX_BITS | stack;
}

ALWAYS_INLINE bool depot_entry_is_for(uint64_t entry, uint64_t hash, uint32_t *stack) {
    uint64_t index = entry ^ depot_entry(hash, 0);
    *stack = (uint32_t)index;
    return index >> DEPOT_INDEX_BITS == 0;
}

/* STACK_EMPTY if the stack is not there, or sometimes while the table is being replaced. */
ALWAYS_INLINE uint32_t depot_find(uint64_t hash) {
    uintptr_t table = atomic_load_explicit(&depot_table, memory_order_acquire);
    const _Atomic uint64_t *entries = (const _Atomic uint64_t *)(table & ~DEPOT_SHIFT_MASK);
    unsigned shift = table & DEPOT_SHIFT_MASK;
    for (size_t slot = hash >> shift;; slot = (slot + 1) & UINT64_MAX >> shift) {
        uint64_t entry = atomic_load_explicit(&entries[slot], memory_order_acquire);
        uint32_t stack;
        if (LIKELY(depot_entry_is_for(entry, hash, &stack))) return stack;
        if (!entry) return STACK_EMPTY;
    }
}

/* Adds a stack, given outermost first, or near the budget its innermost frames. STACK_EMPTY if
 * memory is exhausted. */
uint32_t depot_add(const struct frame *frames, size_t count);

void depot_before_fork(void);
void depot_after_fork(void);
