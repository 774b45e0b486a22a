/* Makes text from a game or a file safe to show. */
#pragma once

#include <glib.h>

/* Appends text with control characters and bytes that are not UTF-8 written as \t, \n or \xNN. */
void escape_for_terminal(GString *out, const char *text);

/* The same, for a cell of a spreadsheet: an apostrophe goes before text that would be read as a
 * formula or would open a quotation. */
void escape_for_cell(GString *out, const char *text);
