/* Faulting in new memory before the game touches it, in few calls and with huge pages. This is only
 * for memory that is known to be dense: see local/supply/density.h. */
#pragma once

#include "heap/backend/arena.h"

/* The first four are called under the arena's lock. */

/* Whether the arena has grown enough for a huge OS page to be a small part of it. */
bool prefault_uses_huge_pages(const struct arena *arena);

/* Notes that a span of new memory was taken. If it ends inside a clean huge OS page that it could
 * share, returns the rest of that as a busy span, for prefault_block. */
struct span *prefault_note_taken(struct arena *arena, const struct span *span,
                                 const struct contents *contents);

/* Whether the game is drawing on the arena's prefaulted memory just now. */
bool prefault_is_in_demand(const struct arena *arena);

/* The same, of an arena so large that what is ready for it is a small part of it. */
bool prefault_is_spared_by_trims(const struct arena *arena);

/* Faults in the clean part of a block, as far as the game will use it, and `rest`, which may be
 * NULL. The middle of a long block is left for huge faults. Call it with no lock held. */
void prefault_block(struct region clean, const char *used_end, struct span *rest, bool huge);

/* For the background thread: adds a huge OS page to the arena's prefaulted memory if that is
 * running low. Returns whether it did. */
bool prefault_ahead(struct arena *arena);
