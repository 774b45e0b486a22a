/* Appends compact JSON to a string. A JSON library would first allocate every value, and a report
 * has millions: with Jansson, a report took over twice the instructions.
 *
 * Each call adds a member called `key`, or an array element if `key` is NULL, with the comma before
 * it. Strings hold only printable ASCII and never "<", so no name can end an HTML script element or
 * control a terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Adds `token` unchanged: an opening bracket, or null. The caller appends the closing bracket. */
void json_token(GString *out, const char *key, const char *token);

/* Bytes that are not UTF-8 become U+FFFD, and NULL becomes null. */
void json_text(GString *out, const char *key, const char *text);

void json_bool(GString *out, const char *key, bool value);
void json_unsigned(GString *out, const char *key, uint64_t value);
void json_signed(GString *out, const char *key, int64_t value);

/* Saturates at INT64_MAX, so that a value such as a budget of SIZE_MAX fits a signed integer. */
void json_count(GString *out, const char *key, uint64_t count);

void json_decimal(GString *out, const char *key, double value);

/* An array of strings. */
void json_texts(GString *out, const char *key, const GPtrArray *texts);
