/* Faulting in new memory before the game touches it, so that loading is quicker and frames that
 * stream take few page faults. This is done only for dense blocks. Only the background thread and a
 * thread that is loading in bulk take huge faults; see local/forecast.h. The arena's lock guards
 * the state, and is never held while the kernel faults memory in. */
#pragma once

#include "heap/backend/arena.h"

/* True if a locked arena's prefaulted memory is at most 1 / AHEAD_SHARE of what it has in use. */
bool prefault_is_small_part(const struct arena *arena);

/* Call this under the arena's lock, when a dense span has been taken from new memory. It asks the
 * background thread for more if the arena's prefaulted memory is running low. */
void prefault_note_taken(struct arena *arena);

/* Call this under the arena's lock too. `clean` is the clean part of the new span. If the span ends
 * inside a huge OS page that is wholly clean, this returns the rest of that huge OS page as a busy
 * span, to pass to prefault_block. Otherwise it returns NULL. */
struct span *prefault_take_rest(struct arena *arena, const struct span *span, struct region clean);

/* Faults in the whole huge OS pages in a block's clean part and in `rest`, which may be NULL, and
 * gives `rest` back to its arena. It stops after about `most` bytes, or after a slow fault. Returns
 * whether a fault was slow. Call it with no lock held. */
bool prefault_block(struct region clean, struct span *rest, size_t most);

/* Faults in the start of a dense block's clean part as small OS pages, unless there is a background
 * thread to do better. One system call is cheaper than a fault for each OS page. Call it with no
 * lock held. */
void prefault_small(struct region clean);

/* For the background thread: adds a huge OS page to the arena's prefaulted memory if that is
 * running low. Returns whether it did. */
bool prefault_ahead(struct arena *arena);
