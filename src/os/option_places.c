/* Reads the options that pick out allocations: `break` and guard_pages. */
#include "os/option_table.h"

#include <string.h>

enum { STACK_ID_DIGITS = 16 };

struct piece {
    const char *start, *end;
};

static size_t length_of(struct piece piece) {
    return (size_t)(piece.end - piece.start);
}

/* Text that was pasted from a dump or a spreadsheet may bring spaces along. */
static struct piece trimmed(const char *start, const char *end) {
    while (start < end && strchr(" \t\r\n", *start)) start++;
    while (start < end && strchr(" \t\r\n", end[-1])) end--;
    return (struct piece){start, end};
}

/* Splits at `separator`, which is NULL if there is none. */
static struct piece before(struct piece piece, const char *separator) {
    return trimmed(piece.start, separator ? separator : piece.end);
}

static struct piece after(struct piece piece, const char *separator) {
    return trimmed(separator + 1, piece.end);
}

static bool read_digits(struct piece piece, unsigned base, uint64_t *value) {
    static const char digits[] = "0123456789abcdef";
    *value = 0;
    for (const char *at = piece.start; at < piece.end; at++) {
        const char *digit = memchr(digits, *at >= 'A' ? *at | ' ' : *at, base);
        if (!digit || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit - digits, value))
            return false;
    }
    return length_of(piece) != 0;
}

static bool read_count(struct piece piece, uint32_t *count) {
    uint64_t value;
    if (!read_digits(piece, 10, &value) || !value || value > UINT32_MAX) return false;
    *count = (uint32_t)value;
    return true;
}

/* STACK or STACK#K. Sixteen digits are always a stack: no run makes that many allocations. */
static bool read_id(struct piece piece, uint64_t *stack_id, uint32_t *ordinal) {
    const char *mark = memchr(piece.start, '#', length_of(piece));
    struct piece stack = before(piece, mark);
    if (length_of(stack) > 2 && option_word_is(stack.start, 2, "0x", 2)) stack.start += 2;
    if (length_of(stack) != STACK_ID_DIGITS || !read_digits(stack, 16, stack_id)) return false;
    return !mark || read_count(after(piece, mark), ordinal);
}

bool option_read_break_place(const char *text, struct break_place *place) {
    struct piece piece = trimmed(text, text + strlen(text));
    const char *colon = memrchr(piece.start, ':', length_of(piece));
    struct break_place read = {0};
    uint64_t number;
    uint32_t line;
    if (colon && colon > piece.start && read_count(after(piece, colon), &line))
        read.form = BREAK_LINE;
    else if (read_id(piece, &read.stack_id, &read.ordinal))
        read.form = BREAK_STACK;
    else if (read_digits(piece, 10, &number))
        read =
            (struct break_place){.number = number, .form = number ? BREAK_NUMBER : BREAK_NOWHERE};
    else
        return false;
    *place = read;
    return true;
}

static bool read_bound(struct piece piece, size_t *size) {
    return !length_of(piece) || option_read_size(piece.start, length_of(piece), size);
}

static bool read_sizes(struct piece piece, struct fence_choice *choice) {
    const char *dash = memchr(piece.start, '-', length_of(piece));
    if (length_of(piece) <= (dash != NULL)) return false;
    return read_bound(before(piece, dash), &choice->least) &&
           read_bound(dash ? after(piece, dash) : piece, &choice->most) &&
           choice->least <= choice->most;
}

bool option_read_fence_choice(const char *text, struct fence_choice *choice) {
    struct piece piece = trimmed(text, text + strlen(text));
    struct fence_choice read = {.most = SIZE_MAX};
    uint32_t ordinal;
    read.by_stack = read_id(piece, &read.stack_id, &ordinal);
    bool all = option_word_is(piece.start, length_of(piece), "all", 3);
    if (!read.by_stack && !all && !read_sizes(piece, &read)) return false;
    *choice = read;
    return true;
}
