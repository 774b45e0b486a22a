/* What a snapshot does not know, because of when and at which levels the game was tracked. */
#pragma once

#include "reader/snapshot.h"

/* Whether a level was in force while any of the blocks numbered above `after` could have been made.
 */
bool coverage_has_level(const struct snapshot *snapshot, uint64_t after, enum level level);

/* Adds a sentence, for g_free, on each limit that applies to those blocks. `scales` says that
 * samples are shown as estimates, and not one by one. */
void coverage_add_notes(GPtrArray *notes, const struct snapshot *snapshot, uint64_t after,
                        bool scales);

/* The same on standard error. */
void coverage_print(const struct snapshot *snapshot, uint64_t after, bool scales);
