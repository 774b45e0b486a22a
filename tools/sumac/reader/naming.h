/* Looks up everything that a report can ask about a snapshot's addresses, and writes the answers as
 * sections of that snapshot (format/names.h). */
#pragma once

#include "reader/snapshot.h"

#include <stdio.h>

/* Writes the sections of names, and a new end mark with the checksum of the whole file. The output
 * replaces the last SNAPSHOT_END_SIZE bytes of a snapshot that has no names yet. */
void naming_write(const struct snapshot *snapshot, FILE *out);
