/* Reads little-endian and LEB128 numbers from bytes that may be damaged. A read past the end gives
 * zero and marks the cursor as failed, so a parser need only check once, when it has finished. */
#pragma once

#include "base/base.h"

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline uint64_t cursor_fail(struct cursor *cursor) {
    cursor->at = cursor->end;
    cursor->failed = true;
    return 0;
}

/* Splits off the next `size` bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor)) size = cursor_fail(cursor);
    struct cursor part = {cursor->at, size ? cursor->at + size : cursor->at, cursor->failed};
    cursor->at = part.end;
    return part;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size) {
    if (size > cursor_left(cursor)) return cursor_fail(cursor);
    uint64_t value = 0;
    __builtin_memcpy(&value, cursor->at, size); /* every supported processor is little-endian */
    cursor->at += size;
    return value;
}

static inline uint8_t cursor_byte(struct cursor *cursor) {
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline int64_t extend_sign(uint64_t value, unsigned bits) {
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return (int64_t)((value ^ sign) - sign);
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size) {
    return extend_sign(cursor_unsigned(cursor, size), 8 * size);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80) continue;
        return is_signed && shift + 7 < 64 ? (uint64_t)extend_sign(value, shift + 7) : value;
    }
    return cursor_fail(cursor);
}

static inline uint64_t cursor_uleb(struct cursor *cursor) {
    return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor) {
    return (int64_t)cursor_leb(cursor, true);
}

/* Splits off a block that starts with its own length. */
static inline struct cursor cursor_block(struct cursor *cursor) {
    uint64_t size = cursor_uleb(cursor);
    return cursor_take(cursor, size);
}
