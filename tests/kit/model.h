/* The list of blocks that should be live, and calls that keep it in step with the heap. Each call
 * checks what it was promised, and ends the program if that is not so. One thread at a time. */
#pragma once

#include "heap/local/heap_table.h"
#include "pattern.h"

enum { MODEL_SLOTS = 4096, MODEL_HEAPS = 4 };

struct model_block {
    char *start; /* NULL in an empty slot */
    size_t capacity;
    struct pattern pattern;
    struct heap *heap;
};

struct model {
    struct model_block slots[MODEL_SLOTS];
    size_t live_bytes; /* the sum of the capacities */
    uint64_t blocks_made;
    struct heap *heaps[MODEL_HEAPS]; /* created ones, or NULL */
    struct heap *chosen;             /* for new blocks; NULL is the default heap */
};

/* These two replace what the slot held. Allocation may fail only near the option `limit`. */
void model_alloc(struct model *model, size_t slot, size_t size, size_t alignment);
void model_alloc_zeroed(struct model *model, size_t slot, size_t size);

/* These two do nothing to an empty slot. */
void model_free(struct model *model, size_t slot);
void model_resize(struct model *model, size_t slot, size_t size, bool may_move);

/* Sends new blocks to one of the model's heaps, which is created if need be. A higher index is the
 * default heap. */
void model_choose_heap(struct model *model, size_t index);

/* Destroys one with its blocks, if it exists. */
void model_destroy_heap(struct model *model, size_t index);

/* Runs the validator, checks every block's contents, and compares the heap's own list of blocks,
 * spans and totals with the model. */
void model_audit(const struct model *model);

/* Frees everything, and requires that a trim then leaves no span in use. */
void model_finish(struct model *model);

void require_valid_heap(void);
