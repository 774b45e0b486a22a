/* The description of a live block, as everything outside the allocation path sees it. */
#pragma once

#include "base/base.h"

#include <sumac/track.h>

/* The family of calls that made a block, or is freeing it. */
enum track_kind { TRACK_MALLOC, TRACK_NEW, TRACK_NEW_ARRAY };

/* Stands for the size in a free that gives none. */
#define TRACK_NO_SIZE SIZE_MAX

enum block_state {
    BLOCK_LIVE,
    BLOCK_FOREVER,   /* in no count or dump; a root for the pointer scan */
    BLOCK_INTERNAL,  /* a tool's own block, which has no number and is shown nowhere */
    BLOCK_UNTRACKED, /* made while tracking was off, or not sampled; has no site */
};

struct block {
    uint64_t address; /* what the game was given: a pointer, or a resource's handle */
    uint64_t size;    /* as requested */
    uint64_t number;
    uint32_t site;
    uint32_t ordinal;   /* K of the stable id STACK#K */
    const char *family; /* a resource's kind; NULL for a block that has memory */
    uint16_t heap;      /* the heap's number, if live.h found the block; otherwise 0 */
    uint8_t kind;       /* enum track_kind */
    uint8_t state;      /* enum block_state */
    uint8_t tag;
    bool resized;
    bool sampled;
    bool is_rounded; /* untracked, and its size is its capacity */
    bool registered; /* its memory is the game's, and may lie inside another block */
    bool is_gpu;     /* a resource that counts apart from RAM, and in no tag's total */
};

/* Whether a block in this state has a number, and is counted among the live ones. */
static inline bool block_state_is_numbered(unsigned state) {
    return state < BLOCK_INTERNAL;
}

static inline bool block_holds(const struct block *block, const void *address) {
    uint64_t offset = (uintptr_t)address - block->address;
    return offset < block->size || offset == 0;
}

/* The bytes that the block adds to the profile. For a sample, that is the size of all the blocks
 * that the sample stands for. */
uint64_t block_counted_bytes(const struct block *block);

/* Whether a count or a dump includes the block, when `flag` is the last flag's number. */
static inline bool block_is_unflagged(const struct block *block, uint64_t flag) {
    return block->number > flag && block->state != BLOCK_FOREVER;
}

/* The block as the game is shown it. */
struct sumac_block block_to_public(const struct block *block);
