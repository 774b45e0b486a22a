/* The sizes of small blocks: every 16 bytes up to 256, where most of a game's blocks are, then
 * four to each doubling. A size rounded up to a power of two's multiple gets a class that is such
 * a multiple too, which is how small blocks are aligned. Constant after classes_start. */
#pragma once

#include "os/base.h"

/* Spans start and end on multiples of this. */
#define GRANULE (16 * KB)
#define SMALL_MAX (32 * KB)
enum { CLASS_STEP = 16, CLASS_COUNT = 44, SLAB_BLOCKS_MAX = 1024, BIN_CAPACITY_MAX = 255 };

struct size_class {
    uint32_t size;
    uint8_t slab_granules;
    uint8_t starter_granules;  /* of a thread's first few slabs: most threads never need more */
    uint8_t bin_capacity;      /* at first */
    uint8_t busy_bin_capacity; /* what it may grow to */
    uint8_t outbox_capacity;
};

extern HIDDEN struct size_class size_classes[CLASS_COUNT];

/* Twice the class, so that one addressing mode turns it into a bin. */
extern HIDDEN uint8_t doubled_class_by_steps[SMALL_MAX / CLASS_STEP + 1];

static inline size_t doubled_class_of(size_t size) {
    return doubled_class_by_steps[(size + CLASS_STEP - 1) / CLASS_STEP];
}

static inline unsigned class_of(size_t size) {
    return (unsigned)doubled_class_of(size) / 2;
}

static inline size_t granules_for(size_t size) {
    return size / GRANULE + (size % GRANULE != 0);
}

void classes_start(void);
