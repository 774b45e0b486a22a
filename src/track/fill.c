#include "track/fill.h"

#include "os/options.h"

#include <string.h>
#include <wchar.h>

size_t fill_limit;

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
