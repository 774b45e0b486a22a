/* Names generated code from /tmp/perf-PID.map, which a runtime writes for perf. Each line of the
 * file is "START SIZE NAME", with the numbers in hexadecimal. */
#pragma once

#include "snapshot/tables.h"

#include <sys/types.h>

/* Adds a label for each frame of generated code in `tables` that the game's map has. It ignores a
 * map that another user owns, or that was last written before `started_ns`. */
void perf_map_label_frames(struct tables *tables, pid_t game, uint64_t started_ns);
