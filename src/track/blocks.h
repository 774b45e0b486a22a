/* Live blocks as everything outside the allocation path sees them, whether they are in the heap or
 * were registered by the game. */
#pragma once

#include "track/track.h"

#include <stdatomic.h>
#include <sumac/track.h>

enum block_state {
    BLOCK_LIVE,
    BLOCK_FOREVER,  /* in no count or dump; a root for the pointer scan */
    BLOCK_INTERNAL, /* a tool's own: has no number, and is shown nowhere */
};

struct block {
    uint64_t address; /* what the game was given: a pointer, or a resource's handle */
    uint64_t size;    /* as requested */
    uint64_t number;
    uint32_t site;
    uint32_t ordinal;   /* K of the stable id */
    const char *family; /* of a resource, which has no memory to read; otherwise NULL */
    uint8_t kind;       /* enum track_kind */
    uint8_t state;      /* enum block_state */
    uint8_t tag;
    bool resized;
    bool registered; /* its memory is the game's, and may lie inside another block */
};

/* Visits the heap's live blocks in address order, internal ones too, and then the registered ones.
 * A block whose header is beyond recognition is left out. The gates must be closed, or this must be
 * a copy of the process made while they were. The visitor does not allocate. */
void blocks_each(void (*visit)(const struct block *block, void *context), void *context);

/* Whether a count or a dump includes the block, when `flag` is the last flag's number. */
static inline bool block_is_unflagged(const struct block *block, uint64_t flag) {
    return block->number > flag && block->state != BLOCK_FOREVER;
}

/* Closes the gates to count. */
size_t blocks_count_unflagged(void);

/* The live block that an address lies in, a registered one before the heap's. Never an internal
 * one. */
bool blocks_find(const void *address, struct block *block);

/* Says on standard error what a pointer points into, be it live or freed. */
void blocks_print(const void *pointer);

/* False if the address is in no live block. */
bool blocks_mark_forever(const void *address);

/* Calls `visit` in order of allocation, with the gates open, for the blocks that are still live
 * when their turn comes and are not internal. It stops if `visit` returns false. */
bool blocks_visit(bool only_unflagged, sumac_visitor_fn *visit, void *context);

/* The block as the game is shown it. */
struct sumac_block block_to_public(const struct block *block);

/* The counter that numbers blocks. It has a cache line to itself, and orders nothing. */
extern HIDDEN struct block_counter { _Alignas(CACHE_LINE) _Atomic uint64_t last; } block_counter;

static inline uint64_t blocks_last_number(void) {
    return atomic_load_explicit(&block_counter.last, memory_order_relaxed);
}

/* Counts an internal block, of this capacity, in or out. */
void blocks_count_internal(size_t capacity, bool allocated);

/* Cheap, and exact only while the gates are closed. */
struct block_totals {
    uint64_t allocations; /* the last number given out */
    uint64_t live_blocks; /* registered ones too, internal ones not */
    uint64_t live_bytes;
    uint64_t internal_blocks;
};
void blocks_get_totals(struct block_totals *totals);
