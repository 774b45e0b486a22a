#include "heap/classes.h"

#include <string.h>

enum { FINE_MAX = 256, SLAB_GRANULES_LEAST = 4, SLAB_BLOCKS_LEAST = 8, BIN_CAPACITY_LEAST = 6 };
#define BIN_BYTES (128 * KB)

struct size_class size_classes[CLASS_COUNT];
uint8_t doubled_class_by_steps[SMALL_MAX / CLASS_STEP + 1];

static size_t size_after(size_t size) {
    if (size < FINE_MAX) return size + CLASS_STEP;
    return size + ((size_t)1 << (31 - __builtin_clz((unsigned)size))) / 4;
}

/* The shortest slab that holds enough blocks and wastes at most 1/64 of itself. */
static size_t slab_granules_for(size_t size) {
    if (size * SLAB_BLOCKS_MAX <= SLAB_GRANULES_LEAST * GRANULE)
        return size * SLAB_BLOCKS_MAX / GRANULE;
    size_t bytes = SLAB_GRANULES_LEAST * GRANULE;
    while (bytes < size * SLAB_BLOCKS_LEAST || bytes % size > bytes / 64) bytes += GRANULE;
    return bytes / GRANULE;
}

void classes_start(void) {
    size_t previous = 0;
    for (unsigned index = 0; index < CLASS_COUNT; index++) {
        size_t size = size_after(previous);
        size_classes[index] = (struct size_class){
            .size = (uint32_t)size,
            .slab_granules = (uint16_t)slab_granules_for(size),
            .bin_capacity =
                min_size(BIN_CAPACITY_MAX, max_size(BIN_CAPACITY_LEAST, BIN_BYTES / size)),
        };
        memset(&doubled_class_by_steps[previous / CLASS_STEP + 1], 2 * (int)index,
               (size - previous) / CLASS_STEP);
        previous = size;
    }
}
