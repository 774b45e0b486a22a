#include "base/bitmap.h"

void bitmap_set(uint64_t *words, size_t from, size_t to) {
    for (size_t i = from / WORD_BITS; i < bitmap_words(to); i++)
        words[i] |= bitmap_mask(i, from, to);
}

void bitmap_clear(uint64_t *words, size_t from, size_t to) {
    for (size_t i = from / WORD_BITS; i < bitmap_words(to); i++)
        words[i] &= ~bitmap_mask(i, from, to);
}

size_t bitmap_count(const uint64_t *words, size_t from, size_t to) {
    size_t count = 0;
    for (size_t i = from / WORD_BITS; i < bitmap_words(to); i++)
        count += count_ones(words[i] & bitmap_mask(i, from, to));
    return count;
}

size_t bitmap_find(const uint64_t *words, size_t from, size_t to, bool value) {
    for (size_t i = from / WORD_BITS; i < bitmap_words(to); i++) {
        uint64_t matches = (value ? words[i] : ~words[i]) & bitmap_mask(i, from, to);
        if (matches) return i * WORD_BITS + __builtin_ctzll(matches);
    }
    return to;
}
