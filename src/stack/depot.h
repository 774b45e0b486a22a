/* The depot's tree of frames, and the index that finds a stack by its hash. There is no lock. The
 * depot never shrinks. */
#pragma once

#include "stack/frame.h"
#include "stack/stack.h"

/* An entry of a thread's cache of stacks is 0, or has the low 38 bits of the stack's hash above the
 * stack's index. The hash's top bits choose the slot, so a hit has compared about 50 bits. */
enum { DEPOT_INDEX_BITS = 26 };

enum { MAX_STACKS = 1 << DEPOT_INDEX_BITS, CHUNK_STACKS = 1 << 15, BRANCH_BITS = 3 };

/* Set in top.caller of each node of a stack that was cut to fit the budget. */
#define CUT_BIT ((uint32_t)1 << 31)

/* A node fills one cache line, so finding a stack also fetches the tracker's data about it. */
struct depot_node {
    _Alignas(CACHE_LINE) struct stack_frame top;
    uint64_t hash;
    struct stack_data data;
    /* Each link of the index changes once, from STACK_EMPTY to a stack. That store releases the
     * stack's node, and pairs with the acquire in follow. */
    _Atomic uint32_t links[1 << BRANCH_BITS];
};

/* Whatever gave a thread a stack's index has also published its chunk. */
extern HIDDEN void *_Atomic depot_chunks[MAX_STACKS / CHUNK_STACKS];
extern HIDDEN _Atomic uint32_t depot_added; /* the highest stack; sequentially consistent */
extern HIDDEN _Atomic bool depot_has_cut;   /* whether any stack was cut; relaxed */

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

/* Adds a stack, whose frames are given outermost first. Near the budget it adds only the innermost
 * frames, which have another id than the whole stack. STACK_EMPTY if memory is exhausted. */
uint32_t depot_add(const struct frame *frames, size_t count);

/* Finds or adds the stack of `top` and its caller. STACK_EMPTY if the depot is near its budget. */
uint32_t depot_push(struct stack_frame top, uint64_t frame_hash);
