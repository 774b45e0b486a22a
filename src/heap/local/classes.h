/* The size classes of small blocks. There is one for every 16 bytes up to 256, where most of a
 * game's blocks are, and then 4 for each doubling. The classes are constant after classes_start.
 *
 * From 1 KB on, a class is "skewed": it is one cache line longer than its round size. Otherwise
 * equal arrays would all start in the same few cache sets, and a loop over many of them would miss
 * on every access. Each skewed class has a round twin, for blocks that need more than a cache
 * line's alignment. In a class that is not skewed, a request that is a multiple of a power of two
 * gets a block size that is a multiple of it too. */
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

/* Only the short classes have outboxes. Longer blocks share no cache line, so a thread that frees
 * another thread's block can keep it in its own bin. */
enum { OUTBOX_CLASSES = SHORT_CLASSES };

struct size_class {
    uint32_t size;
    uint8_t least_granules, most_granules; /* of a slab */
    uint16_t usual_bin, outbox;            /* capacities, in blocks; see bins.c */
};

extern HIDDEN struct size_class size_classes[PARTITION_COUNT][CLASS_COUNT];

/* 2 * the class of each size, indexed by the size in CLASS_STEPs. A bin is two words, so one
 * addressing mode finds it from that. */
extern HIDDEN uint8_t doubled_class_by_steps[SMALL_MAX / CLASS_STEP + 1];

static inline size_t doubled_class_of(size_t size) {
    return doubled_class_by_steps[(size + CLASS_STEP - 1) / CLASS_STEP];
}

static inline unsigned class_of(size_t size) {
    return (unsigned)doubled_class_of(size) / 2;
}

/* What to add to a size's class to get its round twin, or 0 if the block needs no twin. `size` has
 * been rounded up to `alignment`. There is no branch, since a game that mixes alignments would
 * mispredict it. */
static inline size_t round_twin_offset(size_t size, size_t alignment) {
    return (size_t)((alignment > CACHE_LINE) & (size > LONGEST_SHORT)) * SKEWED_CLASSES;
}

static inline unsigned class_of_aligned(size_t size, size_t alignment) {
    return class_of(size) + (unsigned)round_twin_offset(size, alignment);
}

static inline bool class_is_skewed(unsigned size_class) {
    return size_class - SHORT_CLASSES < SKEWED_CLASSES;
}

/* For the counted shortcut: 2 * the index of each size's bin in `empty_and_bins`. An entry is 0,
 * which selects the empty bin, for a large size, and for every size while the shortcut is not
 * counted. The entries are relaxed. */
#define COUNTDOWN_MAX (1024 * KB)
extern HIDDEN uint8_t counted_bin_by_steps[COUNTDOWN_MAX / CLASS_STEP + 1];

static inline size_t counted_bin_of(size_t size) {
    return LOAD_FOLDED(counted_bin_by_steps[(size + CLASS_STEP - 1) / CLASS_STEP]);
}

void classes_start(void);
void classes_open_counted(bool open);

/* The colour, or offset of the first block, for a span that begins at `start` and has `spare` bytes
 * to spare. It is a pseudo-random multiple of a cache line, so equal spans start in different cache
 * sets. */
static inline size_t colour_of(const char *start, size_t spare) {
    size_t lines = min_size(spare / CACHE_LINE + 1, GRANULE / CACHE_LINE);
    uint64_t hash = hash_mix(0, (uintptr_t)start / GRANULE) * GOLDEN_RATIO_64 >> 32;
    return (size_t)(hash * lines >> 32) * CACHE_LINE;
}
