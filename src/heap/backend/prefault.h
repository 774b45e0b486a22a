/* Faulting in new memory before the game touches it. This is only for dense blocks. Only two kinds
 * of thread take huge faults: one that is loading in bulk, and the background thread. See
 * local/forecast.h. */
#pragma once

#include "heap/backend/arena.h"

/* Whether a locked arena has no more prefaulted memory than its size calls for. */
bool prefault_is_small_part(const struct arena *arena);

/* These two are called under the arena's lock, when a dense span has been taken from new memory.
 * The first asks the background thread for more if the arena's prefaulted memory is running low. */
void prefault_note_taken(struct arena *arena);

/* If the span ends inside a clean huge OS page that it could share, returns the rest of that huge
 * OS page as a busy span, for prefault_block. `clean` is the clean part of the span. */
struct span *prefault_take_rest(struct arena *arena, const struct span *span, struct region clean);

/* Faults in the whole huge OS pages of a block's clean part and of `rest`, which may be NULL. It
 * stops after about `most` bytes, or at a slow fault, and returns whether there was one. Call it
 * with no lock held. */
bool prefault_block(struct region clean, struct span *rest, size_t most);

/* Faults in the start of a dense block's clean part as small OS pages, if there is no background
 * thread to do better. One system call for many saves a fifth of their time. Call it with no lock
 * held. */
void prefault_small(struct region clean);

/* For the background thread: adds a huge OS page to the arena's prefaulted memory if that is
 * running low. Returns whether it did. */
bool prefault_ahead(struct arena *arena);
