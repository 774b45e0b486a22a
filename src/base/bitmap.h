/* Ranges of bits, [from, to), in an array of words. There is no lock: the array's owner guards
 * it. */
#pragma once

#include "base/base.h"

enum { WORD_BITS = 64 };

static inline size_t bitmap_words(size_t bits) {
    return (bits + WORD_BITS - 1) / WORD_BITS;
}

static inline bool bitmap_get(const uint64_t *words, size_t bit) {
    return words[bit / WORD_BITS] >> bit % WORD_BITS & 1;
}

/* The bits of word `index` that lie in the range. */
static inline uint64_t bitmap_mask(size_t index, size_t from, size_t to) {
    uint64_t mask = UINT64_MAX;
    if (index == from / WORD_BITS) mask <<= from % WORD_BITS;
    if (index == to / WORD_BITS) mask &= ~(UINT64_MAX << to % WORD_BITS);
    return mask;
}

/* __builtin_popcountll would be a library call where the processor may lack the instruction. */
static inline unsigned count_ones(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

void bitmap_set(uint64_t *words, size_t from, size_t to);
void bitmap_clear(uint64_t *words, size_t from, size_t to);
size_t bitmap_count(const uint64_t *words, size_t from, size_t to);

/* The first bit in the range that has this value, or `to`. */
size_t bitmap_find(const uint64_t *words, size_t from, size_t to, bool value);
