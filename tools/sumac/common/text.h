/* Formats text for display. Text from a game or a file must be escaped before it is shown. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Appends text with control characters and bytes that are not UTF-8 written as \t, \n or \xNN. */
void escape_for_terminal(GString *out, const char *text);

/* Escapes as escape_for_terminal does. It also prefixes an apostrophe if a spreadsheet would take
 * the text for a formula or a quoted string. */
void escape_for_cell(GString *out, const char *text);

/* A copy escaped as by escape_for_terminal. The caller frees it. */
char *safe_text(const char *text);

/* Such as "312 B" or "1.5 MB", where a KB is 1024 bytes. */
struct size_text {
    char text[16];
};
struct size_text size_text(uint64_t bytes);

/* These format bytes that may be negative or fractional. change_text also puts + before a positive
 * amount. */
struct size_text amount_text(double bytes);
struct size_text change_text(double bytes);

/* Such as "0.25 s", "12.5 s", "3:05" or "2:03:05". */
struct size_text time_text(double seconds);

/* Appends a number for a program to read, with up to six decimals and no exponent. */
void add_decimal(GString *out, double value);

/* Appends a bar for each value, scaled from 0 to the largest. */
void add_sparkline(GString *out, const double *values, size_t count);

/* The ending of a regular noun after this count. */
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Whether `text` starts with any of `prefixes`, a list that ends with NULL. False if `text` is
 * NULL. */
bool starts_with_any(const char *text, const char *const *prefixes);
