/* Prints the library's diagnostics, which reach the command as the notes of a snapshot. */
#pragma once

#include "reader/sites.h"

#include <stdio.h>

/* Prints each note with its stack. Call it before anything else is written to `out`. */
void notes_print(const struct snapshot *snapshot, FILE *out);

/* Returns the notes as a string, in which each diagnostic starts with `opening`. The caller frees
 * it. */
char *notes_text(const struct sites *sites, const char *opening);
