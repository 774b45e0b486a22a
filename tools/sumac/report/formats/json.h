/* The JSON document, which is also the data of the HTML page. It is written a value at a time, so
 * that only one group is in memory at once. */
#pragma once

#include "report/formats/formats.h"

#include <jansson.h>

/* Any bytes as a string, or null for NULL. */
json_t *json_text(const char *text);

static inline json_t *json_count(uint64_t count) {
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

/* `more` has members to add to the document; it is consumed. What is written is
 * safe inside a script element. */
void write_json_document(const struct analysis *analysis, guint groups, json_t *more, FILE *out);

/* The members that describe the whole run, and not one group. */
json_t *json_summary(const struct analysis *analysis);
json_t *json_modules(const struct analysis *analysis);

/* Each page of the heap. With `cells`, also a picture of it in that many parts. */
json_t *json_pages(const struct snapshot *snapshot, unsigned cells);

/* Every group's stack in one tree, from main inwards or from the sites outwards. */
json_t *json_flame(const struct analysis *analysis);
