/* Giving an arena's free memory back to the kernel, a piece at a time. A piece is out of the trees
 * while it is purged, and no lock is held then. Call these with no lock held. */
#pragma once

#include "heap/backend/arena.h"

/* A walk through an arena's dirty and then its prefaulted spans, from the longest down. */
struct purge_pass {
    struct arena *arena;
    bool by_age;   /* purge only memory that has been free for purge_delay */
    bool waits;    /* wait for a locked arena; otherwise the pass ends there */
    size_t purged; /* bytes so far */

    enum span_use kind;
    size_t granules; /* with `address`, the key at or below which the next span lies */
    uintptr_t address;
};

struct purge_pass purge_pass_start(struct arena *arena, bool by_age);

/* Purges one piece, or looks at a few spans. Returns whether there is more to do. */
bool purge_step(struct purge_pass *pass);

/* Purges all of an arena's free memory, and unmaps its free pages. Returns whether there was any.
 */
bool purge_everything(struct arena *arena);

/* Purges at least `bytes`, or all that there is, from the arena `first` and then from the
 * others. */
void purge_at_least(struct arena *first, size_t bytes);
