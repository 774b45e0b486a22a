#include "config/selector.h"

#include "config/values.h"

#include <string.h>

enum { STACK_ID_DIGITS = 16 };

struct slice {
    const char *start, *end;
};

static size_t length_of(struct slice slice) {
    return (size_t)(slice.end - slice.start);
}

/* Text that was pasted from a dump or a spreadsheet may bring spaces along. */
static struct slice trimmed(const char *start, const char *end) {
    while (start < end && strchr(" \t\r\n", *start)) start++;
    while (start < end && strchr(" \t\r\n", end[-1])) end--;
    return (struct slice){start, end};
}

/* The part of `slice` before `separator`, or all of it if `separator` is NULL. */
static struct slice before(struct slice slice, const char *separator) {
    return trimmed(slice.start, separator ? separator : slice.end);
}

static struct slice after(struct slice slice, const char *separator) {
    return trimmed(separator + 1, slice.end);
}

static bool read_digits(struct slice slice, unsigned base, uint64_t *value) {
    static const char digits[] = "0123456789abcdef";
    *value = 0;
    for (const char *at = slice.start; at < slice.end; at++) {
        const char *digit = memchr(digits, *at >= 'A' ? *at | ' ' : *at, base);
        if (!digit || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit - digits, value))
            return false;
    }
    return length_of(slice) != 0;
}

static bool read_count(struct slice slice, uint32_t *count) {
    uint64_t value;
    if (!read_digits(slice, 10, &value) || !value || value > UINT32_MAX) return false;
    *count = (uint32_t)value;
    return true;
}

/* Reads STACK or STACK#K. A string of 16 digits is always a stack, since no run makes that many
 * allocations. */
static bool read_id(struct slice slice, uint64_t *stack_id, uint32_t *ordinal) {
    const char *mark = memchr(slice.start, '#', length_of(slice));
    struct slice stack = before(slice, mark);
    if (length_of(stack) > 2 && option_word_is(stack.start, 2, "0x", 2)) stack.start += 2;
    if (length_of(stack) != STACK_ID_DIGITS || !read_digits(stack, 16, stack_id)) return false;
    return !mark || read_count(after(slice, mark), ordinal);
}

bool break_selector_parse(const char *text, struct break_selector *selector) {
    struct slice slice = trimmed(text, text + strlen(text));
    const char *colon = memrchr(slice.start, ':', length_of(slice));
    struct break_selector read = {0};
    uint64_t number;
    uint32_t line;
    if (colon && colon > slice.start && read_count(after(slice, colon), &line))
        read.form = BREAK_LINE;
    else if (read_id(slice, &read.stack_id, &read.ordinal))
        read.form = BREAK_STACK;
    else if (read_digits(slice, 10, &number))
        read = (struct break_selector){.number = number,
                                       .form = number ? BREAK_NUMBER : BREAK_NOWHERE};
    else
        return false;
    *selector = read;
    return true;
}

static bool read_bound(struct slice slice, size_t *size) {
    return !length_of(slice) || option_read_size(slice.start, length_of(slice), size);
}

static bool read_sizes(struct slice slice, struct guard_selector *selector) {
    const char *dash = memchr(slice.start, '-', length_of(slice));
    if (length_of(slice) <= (dash != NULL)) return false;
    return read_bound(before(slice, dash), &selector->least) &&
           read_bound(dash ? after(slice, dash) : slice, &selector->most) &&
           selector->least <= selector->most;
}

bool guard_selector_parse(const char *text, struct guard_selector *selector) {
    struct slice slice = trimmed(text, text + strlen(text));
    struct guard_selector read = {.most = SIZE_MAX};
    uint32_t ordinal;
    read.by_stack = read_id(slice, &read.stack_id, &ordinal);
    bool all = option_word_is(slice.start, length_of(slice), "all", 3);
    if (!read.by_stack && !all && !read_sizes(slice, &read)) return false;
    *selector = read;
    return true;
}
