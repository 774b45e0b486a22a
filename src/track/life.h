/* The two ends of a tracked block's life, which allocating, freeing and resizing are made of. Both
 * happen inside a gate. */
#pragma once

#include "os/lock.h"
#include "track/fault.h"
#include "track/fence.h"
#include "track/site.h"

/* What both fast paths need: no fences, and no call of this thread's that a signal interrupted. */
ALWAYS_INLINE bool life_may_be_plain(const struct track_thread *thread) {
    return !fences_in_use && !gate_is_entered(thread) && !os_thread_locks.count;
}

/* A header with its size, kind, state, tag, alignment and site, and the notes of the site's stack.
 */
struct order {
    struct header header;
    struct stack_notes *notes;
    bool zeroed;
};

/* Allocates, numbers and guards a block, and fills it from the offset `unfilled` on. */
struct header *life_begin(struct track_thread *thread, struct order order, size_t unfilled);

/* The same for a block of the heap that is ready at `home`, and is not fenced unless ordered so. */
void life_begin_at(struct track_thread *thread, struct header *home, struct order order,
                   size_t unfilled);

/* Takes a block out of the totals. */
void life_uncount(struct track_thread *thread, const struct header *header, size_t capacity);

/* Seals a live block as freed, and passes it to the quarantine or the heap. */
void life_end(struct track_thread *thread, struct header *header, size_t capacity, uint32_t site);

/* A pointer that the game wants to free or resize. */
struct claim {
    void *pointer;
    size_t size; /* or TRACK_NO_SIZE */
    struct notice notice;
};

/* Outside the gate: checks the claim and reports what is wrong with it. Returns the header of a
 * live block that may now be freed, and its capacity, or NULL if nothing more should be done. */
struct header *life_accept(struct claim claim, size_t *capacity);
