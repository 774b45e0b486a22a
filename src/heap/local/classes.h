/* The size classes of small blocks: one for every 16 bytes up to 256, where most of a game's blocks
 * are, and then four for each doubling. All of this is constant after classes_start.
 *
 * From 1 KB on, a class is one cache line longer than its round size. Otherwise equal arrays would
 * all start in the same few cache sets, and a loop over many of them would miss on every access.
 * Each of these skewed classes has a round twin, for blocks that need more than a line's alignment.
 * A class that is not skewed is a multiple of every power of two that divides one of its sizes. */
#pragma once

#include "heap/backend/span.h"

#define SMALL_MAX (32 * KB)
enum { CLASS_STEP = 16 };

/* The classes below 1 KB come first, then the skewed ones, and then their round twins. */
enum {
    SHORT_CLASSES = 23,
    LONGEST_SHORT = 896,
    SKEWED_CLASSES = 21,
    CLASS_COUNT = SHORT_CLASSES + 2 * SKEWED_CLASSES,
};

/* Longer blocks share no cache line, so a thread that frees another's keeps it in its own bin. */
enum { OUTBOX_CLASSES = SHORT_CLASSES };

struct size_class {
    uint32_t size;
    uint8_t least_granules, most_granules; /* of a slab */
    uint16_t usual_bin, outbox;            /* capacities, in blocks; see bins.c */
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

/* What to add to the class of a size that has been rounded up to its alignment. It has no branch,
 * since a game mixes alignments. */
static inline size_t round_twin_offset(size_t size, size_t alignment) {
    return (size_t)((alignment > CACHE_LINE) & (size > LONGEST_SHORT)) * SKEWED_CLASSES;
}

static inline unsigned class_of_aligned(size_t size, size_t alignment) {
    return class_of(size) + (unsigned)round_twin_offset(size, alignment);
}

static inline bool class_is_skewed(unsigned size_class) {
    return size_class - SHORT_CLASSES < SKEWED_CLASSES;
}

/* For a shortcut that is counted: twice the index of a size's bin, in an array that starts with an
 * empty bin. It is 0 for a large size, and for every size while that shortcut is closed. The
 * entries are relaxed. */
#define COUNTDOWN_MAX (1024 * KB)
extern HIDDEN uint8_t counted_bin_by_steps[COUNTDOWN_MAX / CLASS_STEP + 1];

static inline size_t counted_bin_of(size_t size) {
    return LOAD_FOLDED(counted_bin_by_steps[(size + CLASS_STEP - 1) / CLASS_STEP]);
}

void classes_start(void);
void classes_open_counted(bool open);

/* The offset of the first block in a span that starts here, and has this many bytes to spare. It is
 * a multiple of a cache line that looks random, so equal spans start in different cache sets. */
static inline size_t colour_of(const char *start, size_t spare) {
    size_t lines = min_size(spare / CACHE_LINE + 1, GRANULE / CACHE_LINE);
    uint64_t hash = hash_mix(0, (uintptr_t)start / GRANULE) * GOLDEN_RATIO_64 >> 32;
    return (size_t)(hash * lines >> 32) * CACHE_LINE;
}
