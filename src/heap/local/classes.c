#include "heap/local/classes.h"

#include <string.h>

/* Up to this size there is a class for every CLASS_STEP bytes. */
enum { FINE_MAX = 256 };

/* A class's shortest slab wastes at most 1 / WASTE_SHARE of its bytes. A stricter bound would make
 * first slabs longer, and each thread would hold more memory. */
enum { WASTE_SHARE = 4 };

/* What a bin holds without drawing on the budget for caches. Each thread may keep this much for
 * every class that it uses. A smaller bin takes the slow path more often. */
#define USUAL_BIN (16 * KB)

/* A smaller outbox costs more atomic operations for each block. A larger one holds back more. */
#define OUTBOX (4 * KB)

struct size_class size_classes[PARTITION_COUNT][CLASS_COUNT];
_Alignas(CACHE_LINE) uint8_t doubled_class_by_steps[SMALL_MAX / CLASS_STEP + 1];

uint8_t counted_bin_by_steps[COUNTDOWN_MAX / CLASS_STEP + 1];

static size_t size_after(size_t size) {
    if (size < FINE_MAX) return size + CLASS_STEP;
    return size + ((size_t)1 << (31 - __builtin_clz((unsigned)size))) / 4;
}

static uint8_t least_granules_for(size_t size) {
    size_t bytes = granules_for(size) * GRANULE;
    while (bytes % size > bytes / WASTE_SHARE) bytes += GRANULE;
    return (uint8_t)(bytes / GRANULE);
}

static struct size_class describe(size_t size) {
    return (struct size_class){
        .size = (uint32_t)size,
        .least_granules = least_granules_for(size),
        .most_granules = (uint8_t)min_size(size * SLAB_BLOCKS_MAX / GRANULE, SLAB_GRANULES_MAX),
        .usual_bin = (uint16_t)max_size(USUAL_BIN / size, 1),
        .outbox = (uint16_t)(OUTBOX / size),
    };
}

static void add_class(unsigned index, size_t size) {
    for (int partition = 0; partition < PARTITION_COUNT; partition++)
        size_classes[partition][index] =
            describe(partition == PARTITION_COMPACT ? size + COMPACT_PREFIX : size);
}

void classes_start(void) {
    size_t round = 0, steps = 1;
    for (unsigned index = 0; index < SHORT_CLASSES + SKEWED_CLASSES; index++) {
        size_t size = round = size_after(round);
        if (class_is_skewed(index)) {
            add_class(index + SKEWED_CLASSES, round);
            size += CACHE_LINE;
        }
        add_class(index, size);
        size_t end = min_size(size, SMALL_MAX) / CLASS_STEP + 1;
        memset(&doubled_class_by_steps[steps], 2 * (int)index, end - steps);
        steps = end;
    }
}

void classes_open_counted(bool open) {
    if (open == (counted_bin_of(0) != 0)) return; /* a game never sampled writes no entry */
    for (size_t steps = 0; steps < COUNT_OF(doubled_class_by_steps); steps++)
        __atomic_store_n(&counted_bin_by_steps[steps], open ? doubled_class_by_steps[steps] + 2 : 0,
                         __ATOMIC_RELAXED);
}
