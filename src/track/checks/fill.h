/* Fills memory with a pattern, and verifies it. There is no lock. The patterns for new and freed
 * memory are NaN as a float or a double, and fault as a pointer. */
#pragma once

#include "base/base.h"

#include <string.h>
#include <sumac/extend.h>

typedef uint32_t fill_unit __attribute__((vector_size(16), may_alias));

enum { FILL_FEW_MAX = 4 * sizeof(fill_unit) };

/* Only this many bytes at the start of a block are filled and verified. It is a multiple of
 * sizeof(fill_unit), and 0 with fill=0. */
extern HIDDEN size_t fill_limit;

void fill_start(void);

/* Fills exactly this range, up to fill_limit bytes, so that each aligned 32-bit word is the
 * pattern. */
void fill_range(void *start, size_t size, uint32_t pattern);

/* The offset of the first byte that is not as fill_range left it, or SIZE_MAX. */
size_t fill_find_change(const void *start, size_t size, uint32_t pattern);

/* The out-of-line parts of fill_units and fill_units_are_intact, for a size of 0 or above
 * FILL_FEW_MAX. */
void fill_many_units(void *start, size_t size, uint32_t pattern);
bool fill_many_units_are_intact(const void *start, size_t size, uint32_t pattern);

/* The offsets of the units that, with the unit at 0, cover a size from 1 to FILL_FEW_MAX. Some may
 * be equal. Writing 4 units always is quicker than a loop, whose end would be mispredicted for
 * almost every block. */
struct fill_few {
    size_t second, third, last;
};

ALWAYS_INLINE struct fill_few fill_few_of(size_t size) {
    size_t last = align_down(size - 1, sizeof(fill_unit));
    size_t second = align_down(last / 2, sizeof(fill_unit));
    return (struct fill_few){second, last - second, last};
}

#define UNIT_AT(start, offset) (*(fill_unit *)((char *)(start) + (offset)))

/* Like fill_range, for the bytes of a block with no guard page. `start` is aligned to a unit. The
 * last unit is filled to its end, which is safe because the block's tail guard reaches into that
 * unit. */
ALWAYS_INLINE void fill_units(void *start, size_t size, uint32_t pattern) {
    size = min_size(size, fill_limit);
    if (size - 1 >= FILL_FEW_MAX) return fill_many_units(start, size, pattern);
    struct fill_few at = fill_few_of(size);
    UNIT_AT(start, 0) = UNIT_AT(start, at.second) = UNIT_AT(start, at.third) =
        UNIT_AT(start, at.last) = (fill_unit){0} + pattern;
}

/* Like fill_units, but writes zeros and ignores fill_limit. */
ALWAYS_INLINE void fill_units_with_zeros(void *start, size_t size) {
    if (size - 1 >= FILL_FEW_MAX) return (void)memset(start, 0, size);
    struct fill_few at = fill_few_of(size);
    UNIT_AT(start, 0) = UNIT_AT(start, at.second) = UNIT_AT(start, at.third) =
        UNIT_AT(start, at.last) = (fill_unit){0};
}

ALWAYS_INLINE bool fill_unit_is_zero(fill_unit unit) {
    typedef uint64_t halves __attribute__((vector_size(16)));
    return !(((halves)unit)[0] | ((halves)unit)[1]);
}

ALWAYS_INLINE bool fill_units_are_intact(const void *start, size_t size, uint32_t pattern) {
    size = min_size(size, fill_limit);
    if (size - 1 >= FILL_FEW_MAX) return fill_many_units_are_intact(start, size, pattern);
    struct fill_few at = fill_few_of(size);
    return fill_unit_is_zero((UNIT_AT(start, 0) ^ pattern) | (UNIT_AT(start, at.second) ^ pattern) |
                             (UNIT_AT(start, at.third) ^ pattern) |
                             (UNIT_AT(start, at.last) ^ pattern));
}
