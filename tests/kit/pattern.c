#include "pattern.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { END_BYTES = 128, PLACES = 24, WORD = sizeof(uint64_t) };

static size_t next_offset(struct pattern pattern, size_t offset) {
    offset += WORD;
    if (pattern.dense || offset < END_BYTES || offset + END_BYTES >= pattern.size) return offset;
    size_t stride = max_size(pattern.size / PLACES, 4 * KB);
    return align_down(min_size(offset + stride, pattern.size - END_BYTES), WORD);
}

/* No byte is zero, so that a purge shows. */
static uint64_t word_at(struct pattern pattern, size_t offset) {
    return (pattern.seed + offset) * 0x9e3779b97f4a7c15 | 0x0101010101010101;
}

void pattern_write(void *block, struct pattern pattern) {
    for (size_t at = 0; at < pattern.size; at = next_offset(pattern, at)) {
        uint64_t word = word_at(pattern, at);
        if (at + WORD <= pattern.size)
            *(uint64_t *)((char *)block + at) = word;
        else
            memcpy((char *)block + at, &word, pattern.size - at);
    }
}

bool pattern_holds(const void *block, struct pattern pattern, size_t length) {
    length = min_size(length, pattern.size);
    for (size_t at = 0; at < length; at = next_offset(pattern, at)) {
        uint64_t word = word_at(pattern, at);
        const char *place = (const char *)block + at;
        if (at + WORD > length) return memcmp(place, &word, length - at) == 0;
        if (*(const uint64_t *)place != word) return false;
    }
    return true;
}

static bool bytes_are_zero(const char *start, size_t size) {
    return !size || (!*start && memcmp(start, start + 1, size - 1) == 0);
}

bool is_all_zero(const void *start, size_t size) {
    if (size <= 64 * KB) return bytes_are_zero(start, size);
    size_t unit = (size_t)getpagesize();
    uintptr_t from = (uintptr_t)start, to = from + size;
    unsigned char present[1024];
    for (uintptr_t at = align_down(from, unit), i = 0; at < to; at += unit, i++) {
        i %= sizeof present;
        if (!i && mincore((void *)at, min_size(to - at, sizeof present * unit), present) != 0)
            return false;
        uintptr_t first = max_size(at, from);
        if (present[i] & 1 && !bytes_are_zero((char *)first, min_size(at + unit, to) - first))
            return false;
    }
    return true;
}
