/* The JSON document, which is also the data of the HTML page. It is written as it is made, so only
 * one group's text is in memory at a time. */
#pragma once

#include "report/formats/formats.h"

/* Writes the worst `groups` groups. `members` is more JSON for the top-level object, each member
 * preceded by a comma. */
void write_json_document(const struct analysis *analysis, guint groups, const char *members,
                         FILE *out);
