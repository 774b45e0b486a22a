/* Names generated code from /tmp/perf-PID.map, which a runtime writes for perf. Each line of the
 * file is "START SIZE NAME", with the numbers in hexadecimal. */
#pragma once

#include "snapshot/builder.h"

/* Adds a label for each of the snapshot's frames of generated code that the game's map has. The
 * game reads the map as it writes the snapshot, so that works in a container and the names stay in
 * the snapshot.
 *
 * A map is ignored if it is a link, belongs to another user, or was last written before the game
 * started. With `is_in_copy`, the lines that stdio has not written yet are read too, which is safe
 * only in a copy of the process. */
void perf_map_label_frames(struct builder *builder, bool is_in_copy);
