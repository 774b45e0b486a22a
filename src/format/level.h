/* The levels of tracking, and what a sampled block stands for. */
#pragma once

#include <stdint.h>

enum level { LEVEL_OFF, LEVEL_SAMPLE, LEVEL_LEAKS, LEVEL_FULL, LEVEL_COUNT };

static inline const char *level_name(uint32_t level) {
    static const char *const names[] = {"off", "sample", "leaks", "full"};
    return level < LEVEL_COUNT ? names[level] : "unknown";
}

/* How many blocks of its size a sampled block stands for: 1 / (1 - e^(-size / interval)). libsumac
 * has no libm. So the exponent is halved until a short series is accurate, and the result is
 * squared back as many times. */
static inline double sample_weight(uint64_t size, uint64_t interval) {
    /* From this many intervals on, the chance of a miss is below a double's precision. */
    enum { SURE_FROM = 40 };
    if (!size || size / SURE_FROM >= interval) return 1;
    double x = (double)size / (double)interval;
    int halvings = 0;
    for (; x > 1.0 / 256; halvings++) x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
    while (halvings--) chance *= 2 - chance;
    return 1 / chance;
}

static inline uint64_t sample_bytes(uint64_t size, uint64_t interval) {
    double weight = sample_weight(size, interval);
    return weight > 1 ? (uint64_t)((double)size * weight + 0.5) : size;
}

/* sample_weight as a whole number. A fraction derived from the block's `number` decides whether to
 * round up or down. So the result is right on average, and is always the same for one block. */
static inline uint64_t sample_blocks(uint64_t size, uint64_t interval, uint64_t number) {
    double fraction = (double)(int64_t)(number * UINT64_C(0x9e3779b97f4a7c15) >> 11) / 0x1p53;
    return (uint64_t)(sample_weight(size, interval) + fraction);
}
