/* Filling memory with a pattern, and verifying it. */
#pragma once

#include "os/base.h"

#include <sumac/extend.h>

typedef uint32_t fill_unit __attribute__((vector_size(16), may_alias));

/* Up to here a loop beats a call to libc. */
enum { FILL_INLINE_MAX = 256 };

/* The most of a block that is filled: a multiple of the unit, and 0 with fill=0. */
extern HIDDEN size_t fill_limit;

void fill_start(void);

/* Fills exactly this range, up to the limit, so that each aligned word is the pattern. */
void fill_range(void *start, size_t size, uint32_t pattern);

/* The offset of the first byte that is not as fill_range left it, or SIZE_MAX. */
size_t fill_find_change(const void *start, size_t size, uint32_t pattern);

/* The same for the bytes of a block that is not fenced. They are aligned, and may be filled to the
 * end of their last unit, since the tail guard reaches into it. */
ALWAYS_INLINE void fill_units(void *start, size_t size, uint32_t pattern) {
    size = min_size(size, fill_limit);
    if (UNLIKELY(size > FILL_INLINE_MAX)) {
        fill_range(start, align_up(size, sizeof(fill_unit)), pattern);
        return;
    }
    fill_unit *end = (fill_unit *)((char *)start + size);
    for (fill_unit *unit = start; unit < end; unit++)
        *unit = (fill_unit){pattern, pattern, pattern, pattern};
}

ALWAYS_INLINE bool fill_units_are_intact(const void *start, size_t size, uint32_t pattern) {
    size = min_size(size, fill_limit);
    if (UNLIKELY(size > FILL_INLINE_MAX))
        return fill_find_change(start, align_up(size, sizeof(fill_unit)), pattern) == SIZE_MAX;
    fill_unit changes = {0};
    const fill_unit *end = (const fill_unit *)((const char *)start + size);
    for (const fill_unit *unit = start; unit < end; unit++) changes |= *unit ^ pattern;
    typedef uint64_t halves __attribute__((vector_size(16)));
    return !(((halves)changes)[0] | ((halves)changes)[1]);
}
