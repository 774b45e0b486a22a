/* The size classes of small blocks: one for every 16 bytes up to 256, where most of a game's blocks
 * are, and then four for each doubling. If a size is a multiple of a power of two, so is its class.
 * An aligned block is therefore made by rounding its size up. Constant after classes_start. */
#pragma once

#include "heap/backend/span.h"

#define SMALL_MAX (32 * KB)
enum { CLASS_STEP = 16, CLASS_COUNT = 44 };

/* Those up to 1 KB. Larger blocks share no cache line, and too few would fit an outbox. So a thread
 * that frees one of another's keeps it in its own bin. */
enum { OUTBOX_CLASSES = 24 };

struct size_class {
    uint32_t size;
    uint8_t slab_granules;
    uint8_t small_slab_granules; /* for a thread's first few slabs */

    /* Capacities, in blocks. See bins.c. */
    uint16_t first_bin, usual_bin, streaming_bin, largest_bin;
    uint16_t outbox;
};

extern HIDDEN struct size_class size_classes[PARTITION_COUNT][CLASS_COUNT];

/* Twice the class of each size, in steps. A bin is two words, so one addressing mode finds it. */
extern HIDDEN uint8_t doubled_class_by_steps[SMALL_MAX / CLASS_STEP + 1];

static inline size_t doubled_class_of(size_t size) {
    return doubled_class_by_steps[(size + CLASS_STEP - 1) / CLASS_STEP];
}

static inline unsigned class_of(size_t size) {
    return (unsigned)doubled_class_of(size) / 2;
}

/* The same for a shortcut that is counted, with the index of the bin after an empty one. It gives
 * that one for a large size, or for any while it is closed. The entries are relaxed. */
#define COUNTDOWN_MAX (1024 * KB)
extern HIDDEN uint8_t counted_bin_by_steps[COUNTDOWN_MAX / CLASS_STEP + 1];

static inline size_t counted_bin_of(size_t size) {
    return LOAD_FOLDED(counted_bin_by_steps[(size + CLASS_STEP - 1) / CLASS_STEP]);
}

void classes_start(void);
void classes_open_counted(bool open);
