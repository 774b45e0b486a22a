#include "heap/local/classes.h"

#include <string.h>

enum { FINE_MAX = 256, SLAB_GRANULES_LEAST = 4, SLAB_BLOCKS_LEAST = 8 };

struct size_class size_classes[PARTITION_COUNT][CLASS_COUNT];
uint8_t doubled_class_by_steps[SMALL_MAX / CLASS_STEP + 1];

uint8_t counted_bin_by_steps[COUNTDOWN_MAX / CLASS_STEP + 1];

static size_t size_after(size_t size) {
    if (size < FINE_MAX) return size + CLASS_STEP;
    return size + ((size_t)1 << (31 - __builtin_clz((unsigned)size))) / 4;
}

/* The shortest slab of at least `least` bytes that wastes at most 1/parts of them. */
static uint8_t granules_with_little_waste(size_t size, size_t least, size_t parts) {
    size_t bytes = granules_for(least) * GRANULE;
    while (bytes % size > bytes / parts) bytes += GRANULE;
    return (uint8_t)(bytes / GRANULE);
}

static uint8_t slab_granules_for(size_t size) {
    size_t least = max_size(SLAB_GRANULES_LEAST * GRANULE, size * SLAB_BLOCKS_LEAST);
    return granules_with_little_waste(size, min_size(least, size * SLAB_BLOCKS_MAX), 64);
}

static uint16_t capacity_for(size_t size, size_t bytes, size_t most) {
    return (uint16_t)min_size(most, max_size(1, bytes / size));
}

static struct size_class describe(size_t size) {
    return (struct size_class){
        .size = (uint32_t)size,
        .slab_granules = slab_granules_for(size),
        .small_slab_granules = granules_with_little_waste(size, size, 4),
        .first_bin = capacity_for(size, 4 * KB, 31),
        .usual_bin = capacity_for(size, 16 * KB, 256),
        .streaming_bin = capacity_for(size, 128 * KB, 512),
        .largest_bin = capacity_for(size, 8 * MB, 4096),
        .outbox = capacity_for(size, 4 * KB, 255),
    };
}

void classes_start(void) {
    size_t previous = 0;
    for (unsigned index = 0; index < CLASS_COUNT; index++) {
        size_t size = size_after(previous);
        size_classes[PARTITION_PLAIN][index] = size_classes[PARTITION_FULL][index] = describe(size);
        size_classes[PARTITION_COMPACT][index] = describe(size + COMPACT_PREFIX);
        memset(&doubled_class_by_steps[previous / CLASS_STEP + 1], 2 * (int)index,
               (size - previous) / CLASS_STEP);
        previous = size;
    }
}

void classes_open_counted(bool open) {
    if (open == (counted_bin_of(0) != 0)) return; /* so a game that is never sampled writes none */
    for (size_t steps = 0; steps < COUNT_OF(doubled_class_by_steps); steps++)
        __atomic_store_n(&counted_bin_by_steps[steps], open ? doubled_class_by_steps[steps] + 2 : 0,
                         __ATOMIC_RELAXED);
}
