/* Explains which blocks a snapshot may lack, given when and at which levels the game was
 * tracked. */
#pragma once

#include "reader/snapshot.h"

/* Whether `level` was in force at any time when a block numbered above `after` could have been
 * made. */
bool coverage_has_level(const struct snapshot *snapshot, uint64_t after, enum level level);

/* Adds a sentence to `notes` for each limit that applies to the blocks numbered above `after`. The
 * caller frees the sentences with g_free. `scales` is true if samples are shown as estimates, and
 * false if they are listed one by one. */
void coverage_add_notes(GPtrArray *notes, const struct snapshot *snapshot, uint64_t after,
                        bool scales);

/* Prints the notes of coverage_add_notes on standard error. */
void coverage_print(const struct snapshot *snapshot, uint64_t after, bool scales);
