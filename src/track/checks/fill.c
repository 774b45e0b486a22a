#include "track/checks/fill.h"

#include "config/options.h"

#include <string.h>
#include <wchar.h>

READ_MOSTLY size_t fill_limit;

void fill_start(void) {
    fill_limit = options.fill ? align_up(options.fill_limit, sizeof(fill_unit)) : 0;
}

static unsigned char byte_at(const void *address, uint32_t pattern) {
    return (unsigned char)(pattern >> 8 * ((uintptr_t)address % sizeof pattern));
}

void fill_range(void *start, size_t size, uint32_t pattern) {
    _Static_assert(sizeof(wchar_t) == sizeof pattern, "wmemset is libc's fast fill of words");
    unsigned char *at = start, *end = at + min_size(size, fill_limit);
    for (; at < end && (uintptr_t)at % sizeof pattern; at++) *at = byte_at(at, pattern);
    size_t words = (size_t)(end - at) / sizeof pattern;
    wmemset((wchar_t *)at, (wchar_t)pattern, words);
    for (at += words * sizeof pattern; at < end; at++) *at = byte_at(at, pattern);
}

size_t fill_find_change(const void *start, size_t size, uint32_t pattern) {
    const unsigned char *bytes = start;
    size = min_size(size, fill_limit);
    /* If the range equals itself shifted by a period, only the first period is left to check. */
    size_t period = 2 * sizeof(fill_unit);
    if (size > period && memcmp(bytes, bytes + period, size - period) == 0) size = period;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != byte_at(bytes + i, pattern)) return i;
    return SIZE_MAX;
}

/* Above this size, wmemset's wider vectors save more than the call costs. */
enum { LOOP_MAX = 512 };

/* This function and fill_many_units_are_intact work in strides of 4 units. The last stride may
 * overlap the one before. */
void fill_many_units(void *start, size_t size, uint32_t pattern) {
    size = align_up(size, sizeof(fill_unit));
    if (size - 1 >= LOOP_MAX) {
        wmemset(start, (wchar_t)pattern, size / sizeof pattern);
        return;
    }
    fill_unit *last = &UNIT_AT(start, size - FILL_FEW_MAX), unit = (fill_unit){0} + pattern;
    for (fill_unit *at = start; at < last; at += 4) at[0] = at[1] = at[2] = at[3] = unit;
    last[0] = last[1] = last[2] = last[3] = unit;
}

ALWAYS_INLINE fill_unit changes_in_stride(const fill_unit *at, uint32_t pattern) {
    return (at[0] ^ pattern) | (at[1] ^ pattern) | (at[2] ^ pattern) | (at[3] ^ pattern);
}

bool fill_many_units_are_intact(const void *start, size_t size, uint32_t pattern) {
    if (!size) return true;
    size = align_up(size, sizeof(fill_unit));
    const fill_unit *last = &UNIT_AT(start, size - FILL_FEW_MAX);
    fill_unit changes = changes_in_stride(last, pattern);
    for (const fill_unit *at = start; at < last; at += 4) changes |= changes_in_stride(at, pattern);
    return fill_unit_is_zero(changes);
}
