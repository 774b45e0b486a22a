/* Ranges of bits against an array of flags. */
#include "base/bitmap.h"
#include "kit/random.h"
#include "kit/require.h"

#include <criterion/criterion.h>

enum { BITS = 3 * WORD_BITS };

static uint64_t words[BITS / WORD_BITS];
static bool flags[BITS];

static void check_range(size_t from, size_t to) {
    size_t count = 0, first[2] = {to, to};
    for (size_t bit = from; bit < to; bit++) {
        REQUIRE(bitmap_get(words, bit) == flags[bit], "bit %zu is wrong", bit);
        count += flags[bit];
        first[flags[bit]] = min_size(first[flags[bit]], bit);
    }
    REQUIRE(bitmap_count(words, from, to) == count &&
                bitmap_find(words, from, to, false) == first[0] &&
                bitmap_find(words, from, to, true) == first[1],
            "wrong answer for bits %zu to %zu", from, to);
}

Test(bitmap, every_range_agrees_with_a_model) {
    uint64_t random = 1;
    for (size_t from = 0; from <= BITS; from++) {
        for (size_t to = from; to <= BITS; to++) {
            check_range(from, to);
            bool value = random_below(&random, 2);
            (value ? bitmap_set : bitmap_clear)(words, from, to);
            for (size_t bit = from; bit < to; bit++) flags[bit] = value;
            check_range(0, BITS);
        }
    }
}
