/* Building strings without allocating. No call takes a lock, needs much stack or changes errno.
 * Formats may use %s %.*s %c %d %u %x %p and %%, the sizes l, ll and z, and widths as in
 * %016llx. */
#pragma once

#include "base/base.h"

#include <stdarg.h>

/* A string being built in the caller's buffer. Always terminated; what does not fit is cut. */
struct text {
    char *data;
    size_t capacity;
    size_t length;
};

struct text text_in(char *buffer, size_t capacity);
void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_add_list(struct text *text, const char *format, va_list arguments);

/* Copies as many whole UTF-8 characters as fit, and terminates them. */
void text_copy(char *to, size_t capacity, const char *from);

/* Replaces each control character by '?', so that the text cannot act on a terminal. */
void text_hide_controls(char *bytes, size_t length);

/* Parses a number in base 10 or 16 at the start of the text, after any blanks. Returns 0 if there
 * is none, and UINT64_MAX on overflow. `end` may be NULL. This replaces strtoul, which from glibc
 * 2.38 compiles to a symbol that older systems lack. */
uint64_t text_number(const char *text, unsigned base, const char **end);

bool text_starts_with(const char *text, const char *prefix);

/* The part of a path after its last slash. */
const char *text_base_name(const char *path);
