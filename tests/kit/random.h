/* Seeded numbers that are the same on every machine. */
#pragma once

#include <stdint.h>

/* A bijection in which every input bit reaches every output bit. */
static inline uint64_t scramble(uint64_t n) {
    n = (n ^ n >> 32) * 0xd6e8feb86659fd93;
    n = (n ^ n >> 32) * 0xd6e8feb86659fd93;
    return n ^ n >> 32;
}

static inline uint64_t random_next(uint64_t *state) {
    return scramble(*state += 0x9e3779b97f4a7c15);
}

static inline uint32_t random_below(uint64_t *state, uint32_t bound) {
    return (uint32_t)((random_next(state) >> 32) * bound >> 32);
}
