#include "base/text.h"

#include <string.h>

struct text text_in(char *buffer, size_t capacity) {
    if (capacity) buffer[0] = '\0';
    return (struct text){.data = buffer, .capacity = capacity};
}

static void add_bytes(struct text *text, const char *bytes, size_t length) {
    if (!text->capacity) return;
    length = min_size(length, text->capacity - 1 - text->length);
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

/* The flags, width and size that stand between a % and its letter. */
struct field {
    char padding;
    bool left;
    size_t width;
    size_t precision;
    int longs; /* 1 for l and z, 2 for ll */
};

static void add_field(struct text *text, struct field field, const char *bytes, size_t length) {
    if (field.left) add_bytes(text, bytes, length);
    for (size_t i = length; i < field.width; i++) add_bytes(text, &field.padding, 1);
    if (!field.left) add_bytes(text, bytes, length);
}

static void add_number(struct text *text, struct field field, uint64_t value, unsigned base,
                       bool negative) {
    char digits[24];
    char *end = digits + sizeof digits, *start = end;
    do {
        *--start = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    if (negative) *--start = '-';
    add_field(text, field, start, end - start);
}

static const char *read_field(const char *at, struct field *field, va_list *arguments) {
    *field = (struct field){.padding = ' ', .precision = SIZE_MAX};
    field->left = *at == '-';
    at += field->left;
    if (*at == '0') field->padding = *at++;
    for (; *at >= '0' && *at <= '9'; at++) field->width = field->width * 10 + (*at - '0');
    if (at[0] == '.' && at[1] == '*') {
        field->precision = (size_t)va_arg(*arguments, int);
        at += 2;
    }
    for (; *at == 'l' || *at == 'z'; at++) field->longs++;
    return at;
}

static int64_t next_signed(struct field field, va_list *arguments) {
    if (field.longs == 2) return va_arg(*arguments, long long);
    if (field.longs == 1) return va_arg(*arguments, long);
    return va_arg(*arguments, int);
}

static uint64_t next_unsigned(struct field field, va_list *arguments) {
    if (field.longs == 2) return va_arg(*arguments, unsigned long long);
    if (field.longs == 1) return va_arg(*arguments, unsigned long);
    return va_arg(*arguments, unsigned);
}

static void add_argument(struct text *text, char letter, struct field field, va_list *arguments) {
    if (letter == 's') {
        const char *string = va_arg(*arguments, const char *);
        if (!string) string = "(null)";
        size_t length = 0;
        while (length < field.precision && string[length]) length++;
        add_field(text, field, string, length);
    } else if (letter == 'c') {
        char character = (char)va_arg(*arguments, int);
        add_field(text, field, &character, 1);
    } else if (letter == 'd') {
        int64_t value = next_signed(field, arguments);
        add_number(text, field, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0);
    } else if (letter == 'u' || letter == 'x') {
        add_number(text, field, next_unsigned(field, arguments), letter == 'u' ? 10 : 16, false);
    } else if (letter == 'p') {
        add_bytes(text, "0x", 2);
        add_number(text, field, (uintptr_t)va_arg(*arguments, void *), 16, false);
    } else {
        add_bytes(text, &letter, 1);
    }
}

void text_add_list(struct text *text, const char *format, va_list arguments) {
    va_list rest;
    va_copy(rest, arguments);
    while (*format) {
        const char *percent = strchrnul(format, '%');
        add_bytes(text, format, percent - format);
        if (!*percent) break;
        struct field field;
        format = read_field(percent + 1, &field, &rest);
        if (*format) add_argument(text, *format++, field, &rest);
    }
    va_end(rest);
}

void text_add(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

void text_copy(char *to, size_t capacity, const char *from) {
    size_t length = strnlen(from, capacity - 1);
    while (length && ((unsigned char)from[length] & 0xc0) == 0x80) length--;
    memcpy(to, from, length);
    to[length] = '\0';
}

void text_hide_controls(char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)bytes[i] < ' ' || bytes[i] == '\x7f') bytes[i] = '?';
}

uint64_t text_number(const char *text, unsigned base, const char **end) {
    static const char digits[] = "0123456789abcdef";
    uint64_t number = 0;
    text += strspn(text, " \t");
    for (const char *digit; (digit = memchr(digits, *text, base)); text++)
        if (__builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, (unsigned)(digit - digits), &number))
            number = UINT64_MAX;
    if (end) *end = text;
    return number;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *text_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
