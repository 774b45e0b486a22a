/* Prints the library's diagnostics, which reach the command as the notes of a snapshot. */
#pragma once

#include "reader/snapshot.h"

#include <stdio.h>

/* Prints each note with its stack. Call it before anything else is written to `out`. */
void notes_print(const struct snapshot *snapshot, FILE *out);
