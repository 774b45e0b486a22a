/* Names generated code from /tmp/perf-PID.map, which a runtime writes for perf. Each line of the
 * file is "START SIZE NAME", with the numbers in hexadecimal. */
#pragma once

#include "snapshot/builder.h"

/* Adds a label for each of the snapshot's frames of generated code that the game's map has. It
 * ignores a map that another user owns, or that was last written before the game started. Only a
 * copy of the process can safely read the lines that stdio has not written yet. */
void perf_map_label_frames(struct builder *builder, bool is_in_copy);
